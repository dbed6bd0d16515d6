#include "program/export/interface.hpp"

#include <algorithm>
#include <map>

#include "ir/build.hpp"
#include "ir/printer.hpp"
#include "program/export/identifiers.hpp"
#include "support/error.hpp"
#include "support/join.hpp"
#include "support/text.hpp"

namespace outboard::program::exporting {
namespace {

using enum ir::Type;
using Kind = Item::Kind;
using Words = std::vector<std::string>;

/// In the order of `DType`. Fortran has no unsigned integers, and takes their bits as signed ones.
constexpr auto elements = std::to_array<Element>({
    {"float32", f32, 1, "float", "real(c_float)"},
    {"float64", f64, 1, "double", "real(c_double)"},
    {"int32", i32, 1, "int32_t", "integer(c_int32_t)"},
    {"int64", i64, 1, "int64_t", "integer(c_int64_t)"},
    {"int8", i8, 1, "int8_t", "integer(c_int8_t)"},
    {"int16", i16, 1, "int16_t", "integer(c_int16_t)"},
    {"uint8", u8, 1, "uint8_t", "integer(c_int8_t)"},
    {"uint16", u16, 1, "uint16_t", "integer(c_int16_t)"},
    {"uint32", u32, 1, "uint32_t", "integer(c_int32_t)"},
    {"uint64", u64, 1, "uint64_t", "integer(c_int64_t)"},
    {"bool", boolean, 1, "bool", "logical(c_bool)"},
    {"complex64", f32, 2, "float _Complex", "complex(c_float_complex)"},
    {"complex128", f64, 2, "double _Complex", "complex(c_double_complex)"},
});

constexpr std::size_t most_axes_in_fortran = 15;
constexpr std::size_t most_bytes_built_in = 8 << 20;

[[noreturn]] void refuse(const std::string& cause, std::string_view remedy) {
  fail(Error::Kind::unsupported, {}, "export: {}.\n{}", cause, remedy);
}

void check_array(const Parameter& array, const Form& form) {
  const std::string name = in_quotes(array.path);
  if (!array.is_passed && array.is_written)
    refuse("the function writes " + name + ", which is no argument", "Pass it as one.");
  if (array.elements.size() > most_bytes_built_in)
    refuse(name + " is too large to be built in", "Pass it as an argument.");
  const auto sharers =
      std::ranges::count(form.signature.parameters, array.buffer, &Parameter::buffer);
  bool repeats = array.offset.as<ir::Var>() != nullptr;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis)
    repeats |=
        array.is_passed && array.strides[axis] == ir::Expr(0) && array.shape[axis] != ir::Expr(1);
  if (sharers > 1 || repeats) {
    refuse("in the example, elements of " + name + " share their memory with others",
           "Make the program from a copy of it.");
  }
}

/// The group at the end of a path, which is made if need be.
std::vector<Item>& members_at(std::vector<Item>& items, std::span<const std::string> words) {
  if (words.empty()) return items;
  auto group = std::ranges::find_if(
      items, [&](const Item& item) { return item.kind == Kind::group && item.name == words[0]; });
  if (group == items.end()) group = items.insert(group, Item{Kind::group, words[0], words[0]});
  return members_at(group->parts, words.subspan(1));
}

Item& add_at(std::vector<Item>& arguments, const Words& words, Item item) {
  item.name = words.empty() ? "" : words.back();
  return members_at(arguments, std::span(words).first(std::max<std::size_t>(words.size(), 1) - 1))
      .emplace_back(std::move(item));
}

Item item_for(const Signature& signature, std::size_t position) {
  const Parameter& parameter = signature.parameters[position];
  return {.kind = parameter.is_array ? Kind::array : Kind::number,
          .path = parameter.path,
          .dtype = parameter.dtype,
          .rank = parameter.shape.size(),
          .is_written = parameter.is_written,
          .position = position};
}

/// With all the fields of a family, whose path is what theirs have in common.
void add_records(std::vector<Item>& arguments, const Signature& signature, const Parameter& first) {
  Item records{.kind = Kind::records, .path = {}, .rank = first.record_axes};
  Words common = split(first.path, ".");
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    if (signature.parameters[i].family != first.family) continue;
    const Item& field = records.parts.emplace_back(item_for(signature, i));
    Words words = split(field.path, ".");
    if (!words.empty()) words.pop_back();
    common.erase(std::ranges::mismatch(common, words).in1, common.end());
    records.is_written |= field.is_written;
  }
  records.path = join(common, ".");
  records.position = records.parts[0].position;
  for (Item& field : records.parts) field.name = field.path.substr(records.path.size());
  add_at(arguments, common, std::move(records));
}

Outcome outcome_of(const Signature& signature, std::size_t site, const Return& part) {
  if (const auto* place = std::get_if<std::size_t>(&part.source))
    return signature.results[site].at(*place);
  if (const auto* path = std::get_if<std::string>(&part.source))
    return {std::ranges::find(signature.parameters, *path, &Parameter::path)->dtype};
  const ir::Type type = std::get<ir::Value>(part.source).type;
  return {type == boolean ? DType::boolean : type == f64 ? DType::float64 : DType::int64};
}

DType holding_both(DType a, DType b) {
  if (a == b) return a;
  const Element& x = element_of(a);
  const Element& y = element_of(b);
  return x.parts + y.parts > 2                ? DType::complex128
         : is_real(x.type) || is_real(y.type) ? DType::float64
                                              : DType::int64;
}

void add_results(std::vector<Item>& arguments, const Signature& signature) {
  if (signature.returns.empty()) return;
  const auto refuse_results = [] {
    refuse("the function's returns differ in their number, their ranks or their arrays' types",
           "Have them all return the same kinds of things.");
  };
  const std::vector<Return>& first = signature.returns[0];
  for (const std::vector<Return>& other : signature.returns) {
    if (!std::ranges::equal(first, other, {}, &Return::path, &Return::path)) refuse_results();
  }
  for (std::size_t i = 0; i < first.size(); ++i) {
    Outcome all = outcome_of(signature, 0, first[i]);
    for (std::size_t site = 1; site < signature.returns.size(); ++site) {
      const Outcome own = outcome_of(signature, site, signature.returns[site][i]);
      if (own.is_array != all.is_array || own.axes != all.axes ||
          (own.is_array && own.dtype != all.dtype))
        refuse_results();
      all.dtype = holding_both(all.dtype, own.dtype);
    }
    arguments.push_back({.kind = all.is_array ? Kind::array : Kind::number,
                         .path = first[i].path,
                         .name = first[i].path,
                         .dtype = all.dtype,
                         .rank = all.axes,
                         .is_written = true,
                         .is_result = true,
                         .position = i});
  }
}

/// Gives the place among the arguments of each. A function that is called twice is passed once.
std::vector<std::size_t> add_callbacks(std::vector<Item>& arguments, const Signature& signature) {
  std::vector<std::size_t> places;
  for (const HostFunction& function : signature.callbacks) {
    if (std::ranges::any_of(function.arguments, &Outcome::is_array)) {
      refuse("the host function " + in_quotes(function.name) + " is given an array",
             "Give it numbers only, or call it outside the function.");
    }
    const auto same = std::ranges::find_if(signature.callbacks, [&](const HostFunction& other) {
      return other.name == function.name && other.results == function.results &&
             std::ranges::equal(other.arguments, function.arguments, {}, &Outcome::dtype,
                                &Outcome::dtype);
    });
    if (&*same != &function) {
      places.push_back(places[same - signature.callbacks.begin()]);
      continue;
    }
    arguments.push_back({.kind = Kind::callback,
                         .path = function.name,
                         .name = function.name,
                         .position = places.size()});
    places.push_back(arguments.size() - 1);
  }
  return places;
}

/// Arguments share their scope with the types, since in Fortran one would hide the other.
class Namer {
 public:
  explicit Namer(Interface& interface) : interface_(interface) {
    outer_(interface.name);
    for (const std::string_view word : statuses) global(word);
    for (const std::string_view word : {"call", "mod", "message", "release"}) global(word);
    for (Item& item : interface.arguments) item.name = outer_(item.name);
    for (Item& item : interface.arguments) complete(item, item.name);
  }

 private:
  std::string global(std::string_view hint) {
    return outer_(fmt::format("{}_{}", interface_.name, hint));
  }

  void complete(Item& item, const std::string& trail) {
    if (item.rank > most_axes_in_fortran)
      refuse(in_quotes(item.path) + " has more axes than Fortran allows", "Merge some of them.");
    Scope members;
    for (Item& part : item.parts) {
      part.name = members(part.name);
      if (item.kind == Kind::group) complete(part, trail + "_" + part.name);
      interface_.most_axes = std::max(interface_.most_axes, part.rank);
    }
    if (item.kind != Kind::number && item.kind != Kind::array)
      item.type = global(trail + (item.kind == Kind::records ? "_record" : "_t"));
    if (item.kind != Kind::group) item.slot = interface_.slots++;
    if (item.rank == 0) return;
    interface_.most_axes = std::max(interface_.most_axes, item.rank);
    const std::string hint = fmt::format(
        "{}_{}d", item.kind == Kind::records ? trail : std::string(element_of(item.dtype).name),
        item.rank);
    std::string& descriptor = descriptors_[item.type + hint];
    if (descriptor.empty()) descriptor = global(hint);
    item.descriptor = descriptor;
  }

  Interface& interface_;
  Scope outer_;
  std::map<std::string, std::string> descriptors_;
};

bool is_worth_listing(const ir::Expr& condition) {
  bool is_a_limit = false;
  ir::for_each_node(condition, [&](const ir::Expr& node) {
    is_a_limit |= node.as<ir::Const>() != nullptr && node.as<ir::Const>()->value.real > 1e17;
  });
  return !is_a_limit && condition.as<ir::Const>() == nullptr;
}

/// With differences moved across, so that `0 <= a - b` reads `b <= a`. Equations are in the order
/// of their texts, since the same one may come both ways round.
std::string readable(const ir::Expr& expr) {
  const auto* op = expr.as<ir::Op>();
  if (op != nullptr && op->code == ir::OpCode::lt &&
      op->operands[0] == ir::number(0, ir::Type::f64))
    return "0 < " + ir::print(op->operands[1]);
  const bool is_equation = op != nullptr && op->code == ir::OpCode::eq;
  if (!is_equation && expr.operands_of(ir::OpCode::le) == nullptr) return ir::print(expr);
  const auto* difference = op->operands[is_equation ? 0 : 1].operands_of(ir::OpCode::sub);
  if (difference == nullptr || op->operands[is_equation ? 1 : 0] != ir::Expr(0))
    return ir::print(expr);
  Words sides{ir::print((*difference)[1]), ir::print((*difference)[0])};
  if (is_equation) std::ranges::sort(sides);
  return join(sides, is_equation ? " == " : " <= ");
}

void visit_items(const std::vector<Item>& items, Words& trail,
                 const std::function<void(const Item&, const Words&)>& visit) {
  for (const Item& item : items) {
    trail.push_back(item.name);
    if (item.kind == Kind::group) visit_items(item.parts, trail, visit);
    visit(item, trail);
    trail.pop_back();
  }
}

}  // namespace

const Element& element_of(DType dtype) { return elements.at(static_cast<std::size_t>(dtype)); }

Interface interface_of(const std::string& name, const Form& form) {
  const Signature& signature = form.signature;
  if (!signature.objections.empty()) {
    refuse("the function cannot be called from C, as " + signature.objections[0],
           "It may take and return numbers and arrays, and write into its arrays.");
  }
  Interface interface{name, form};
  std::set<int> families;
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (parameter.is_array) check_array(parameter, form);
    interface.most_axes = std::max(interface.most_axes, parameter.shape.size());
    if (!parameter.is_passed) continue;
    if (parameter.family == 0) {
      add_at(interface.arguments, split(parameter.path, "."), item_for(signature, i));
    } else if (families.insert(parameter.family).second) {
      add_records(interface.arguments, signature, parameter);
    }
  }
  const std::vector<std::size_t> callbacks = add_callbacks(interface.arguments, signature);
  add_results(interface.arguments, signature);
  const Namer namer(interface);
  for (const std::size_t place : callbacks)
    interface.callback_slots.push_back(interface.arguments[place].slot);
  return interface;
}

void for_each_item(const Interface& interface,
                   const std::function<void(const Item&, const Words&)>& visit) {
  Words trail;
  visit_items(interface.arguments, trail, visit);
}

std::vector<std::int64_t> Interface::shape_within(const Item& field) const {
  const Parameter& parameter = signature().parameters[field.position];
  return {parameter.example_shape.begin() + static_cast<std::ptrdiff_t>(parameter.record_axes),
          parameter.example_shape.end()};
}

std::string Interface::text_of(const ir::Expr& expr) const {
  const std::vector<ir::Symbol>& scalars = form.subject.program.scalars;
  ir::Substitution renamed;
  for (const Parameter& parameter : signature().parameters) {
    if (parameter.parts.size() == 1)
      renamed.emplace(parameter.parts[0], ir::Symbol(parameter.path, parameter.parts[0].type()));
    for (const ir::Expr& size : parameter.shape) {
      const auto* var = size.as<ir::Var>();
      if (var != nullptr && std::ranges::count(scalars, var->symbol.name(), &ir::Symbol::name) > 1)
        renamed.emplace(size, ir::Symbol(parameter.path + "_" + var->symbol.name(), i64));
    }
  }
  return readable(ir::substitute(expr, renamed));
}

std::string Interface::remark(const Item& item, bool reverses_axes) const {
  if (item.is_result) return "a result";
  if (item.kind != Kind::array && item.kind != Kind::records) return "";
  const Parameter& parameter = signature().parameters[item.position];
  Words sizes;
  for (std::size_t axis = 0; axis < item.rank; ++axis)
    sizes.push_back(text_of(parameter.shape[axis]));
  if (reverses_axes) std::ranges::reverse(sizes);
  const ir::Buffer& buffer =
      *std::ranges::find(form.subject.program.buffers, *parameter.buffer, &ir::Buffer::symbol);
  const auto& ring = buffer.layout.ring;
  return for_comment(fmt::format(
      "({}), {}{}", join(sizes, ", "), item.is_written ? "written" : "only read",
      ring ? fmt::format("; level t is at {}t mod {}", reverses_axes ? "1 + " : "", ring->length)
           : ""));
}

Words Interface::notes() const {
  Words lines;
  const auto add = [&](std::string_view title, const Words& items) {
    if (!items.empty()) lines.insert(lines.end(), {"", std::string(title)});
    for (const std::string& item : items) lines.push_back("  " + for_comment(item));
  };
  Words built_in = signature().constants;
  const std::vector<ir::Symbol>& scalars = form.subject.program.scalars;
  for (const Parameter& parameter : signature().parameters) {
    if (parameter.is_passed) continue;
    const std::string values = join(parameter.parts, ", ", [&](const ir::Symbol& part) {
      return ir::print(ir::constant(
          form.example.scalars.at(std::ranges::find(scalars, part) - scalars.begin())));
    });
    built_in.push_back(parameter.path + (parameter.is_array ? ", an array" : " = " + values));
  }
  add("Built in, and so no arguments:", built_in);
  Words conditions;
  for (const Guard& guard : signature().guards) {
    const std::string text = guard.reason.empty() ? text_of(guard.condition) : guard.reason;
    if (is_worth_listing(guard.condition) && std::ranges::count(conditions, text) == 0)
      conditions.push_back(text);
  }
  add("Conditions, which each call checks, besides those against overflow:", conditions);
  return lines;
}

}  // namespace outboard::program::exporting
