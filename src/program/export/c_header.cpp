#include <fmt/core.h>

#include <set>

#include "program/export/writers.hpp"
#include "support/join.hpp"

namespace outboard::program::exporting {
namespace {

using Kind = Item::Kind;
using Trail = std::vector<std::string>;

constexpr std::string_view header_text = R"(/* {name}, as exported by Outboard.

   An array is a pointer to its first element, its shape, and its strides in bytes. Strides that
   are all zero stand for C order without gaps. One that is written must overlap no other. For a
   result that is an array, give either memory of the right shape, or a null pointer: then it gets
   its shape, and memory for you to free().{notes} */

#ifndef OB_HEADER_{name}
#define OB_HEADER_{name}

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* After {name}_bad_argument no array has changed, unless the fault is in the shape of a result,
   which is known only at the end. */
enum {{ {statuses} }};

{types}/* Gives one of those statuses. */
{function};

/* What went wrong in this thread's last call, or "". */
const char *{name}_message(void);

/* Frees the memory that calls keep for later ones. */
void {name}_release(void);

#ifdef __cplusplus
}}
#endif

#endif
)";

std::string element_type(const Item& item) {
  return item.kind == Kind::records ? item.type : std::string(element_of(item.dtype).in_c);
}

std::string declaration(const Item& item, bool is_member) {
  if (item.kind == Kind::group)
    return is_member ? item.type + " " + item.name : "const " + item.type + " *" + item.name;
  if (item.kind == Kind::callback) return item.type + " *" + item.name;
  if (item.rank > 0) return item.descriptor + (item.is_result ? " *" : " ") + item.name;
  return element_type(item) + (item.kind == Kind::number && !item.is_result ? " " : " *") +
         item.name;
}

std::string remark(const Interface& interface, const Item& item) {
  const std::string text = interface.remark(item, false);
  return text.empty() ? "" : " /* " + text + " */";
}

std::string prototype(const Interface& interface, bool has_remarks) {
  const std::string list = join(interface.arguments, ",", [&](const Item& item) {
    return "\n    " + declaration(item, false) + (has_remarks ? remark(interface, item) : "");
  });
  return fmt::format("int {}({})", interface.name, list.empty() ? "void" : list);
}

std::string callback_type(const Item& item, const HostFunction& function) {
  std::vector<std::string> types;
  for (const Outcome& argument : function.arguments)
    types.emplace_back(element_of(argument.dtype).in_c);
  for (const DType result : function.results)
    types.push_back(fmt::format("{} *", element_of(result).in_c));
  return fmt::format(
      "/* It stores its results through the pointers, and gives 0 unless the run is to stop. */\n"
      "typedef int {}({});\n\n",
      item.type, types.empty() ? "void" : join(types, ", "));
}

std::string types_of(const Interface& interface) {
  std::string text;
  std::set<std::string> descriptors;
  for_each_item(interface, [&](const Item& item, const Trail& /*trail*/) {
    if (item.kind == Kind::callback)
      text += callback_type(item, interface.signature().callbacks[item.position]);
    const std::string members = join(item.parts, "", [&](const Item& part) {
      if (item.kind == Kind::group)
        return fmt::format("  {};{}\n", declaration(part, true), remark(interface, part));
      const auto axis = [](std::int64_t size) { return fmt::format("[{}]", size); };
      return fmt::format("  {} {}{};\n", element_type(part), part.name,
                         join(interface.shape_within(part), "", axis));
    });
    if (!members.empty())
      text += fmt::format("typedef struct {{\n{}}} {};\n\n", members, item.type);
    if (item.rank == 0 || !descriptors.insert(item.descriptor).second) return;
    text += fmt::format(
        "typedef struct {{\n  {0} *data;\n  int64_t shape[{1}], strides[{1}];\n}} {2};\n\n",
        element_type(item), item.rank, item.descriptor);
  });
  return text;
}

std::string listed(const std::string& array, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i)
    text += fmt::format("{}{}[{}]", i > 0 ? ", " : "", array, i);
  return text;
}

}  // namespace

std::string c_header(const Interface& interface) {
  const auto line = [](const std::string& text) { return text.empty() ? "\n" : "\n   " + text; };
  const auto status = [&](std::string_view word) {
    return fmt::format("{}_{}", interface.name, word);
  };
  return fmt::format(header_text, fmt::arg("name", interface.name),
                     fmt::arg("notes", join(interface.notes(), "", line)),
                     fmt::arg("statuses", join(statuses, ", ", status)),
                     fmt::arg("types", types_of(interface)),
                     fmt::arg("function", prototype(interface, true)));
}

std::string c_function(const Interface& interface) {
  const std::string call = interface.name + "_call";
  std::string before;
  std::string entries;
  std::string after;
  for_each_item(interface, [&](const Item& item, const Trail& trail) {
    const bool is_pointer = item.is_result && item.rank > 0;
    if (trail.size() == 1 &&
        (item.kind == Kind::group || item.kind == Kind::callback || is_pointer))
      before += fmt::format("  if (!{}) return {}(0);\n", item.name, call);
    if (item.kind == Kind::group) return;
    const std::string path =
        trail[0] + (trail.size() > 1 ? "->" : "") + join(std::span(trail).subspan(1), ".");
    if (item.rank == 0) {
      const bool is_value = item.kind == Kind::number && !item.is_result;
      entries += fmt::format("      {{(void *){}{}}},\n", is_value ? "&" : "", path);
      return;
    }
    const std::string part = path + (is_pointer ? "->" : ".");
    entries += fmt::format("      {{{}data, {{{}}},\n       {{{}}}}},\n", part,
                           listed(part + "shape", item.rank), listed(part + "strides", item.rank));
    if (!is_pointer) return;
    const std::string entry = fmt::format("ob_all[{}].", item.slot);
    after += fmt::format("  *{} = ({}){{{}data, {{{}}},\n      {{{}}}}};\n", path, item.descriptor,
                         entry, listed(entry + "shape", item.rank),
                         listed(entry + "strides", item.rank));
  });
  return fmt::format(
      "{} {{\n{}  ob_given ob_all[] = {{\n{}      {{0}}}};\n  const int ob_status = {}(ob_all);\n{}"
      "  return ob_status;\n}}\n",
      prototype(interface, false), before, entries, call, after);
}

}  // namespace outboard::program::exporting
