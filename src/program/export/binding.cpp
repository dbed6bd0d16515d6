#include <algorithm>
#include <cstring>

#include "device/cpu/host.hpp"
#include "emit/c_text.hpp"
#include "emit/gpu_abi.hpp"
#include "ir/callbacks.hpp"
#include "program/export/form_function.hpp"
#include "program/export/identifiers.hpp"
#include "program/export/support.hpp"
#include "support/error.hpp"

namespace outboard::program::exporting {
namespace {

using ir::Routine;
using Kind = Item::Kind;

/// The routines that exports have, as `ob_<name>`, and the files of support/ that those need.
const std::vector<std::pair<Routine, std::vector<std::string_view>>>& routines() {
  static const std::vector<std::pair<Routine, std::vector<std::string_view>>> table{
      {Routine::pace, {"pace"}},
      {Routine::sort_into_bins, {"bins"}},
      {Routine::gemm, {"stacks", "gemm"}},
      {Routine::solve, {"stacks", "factor"}},
      {Routine::cholesky, {"stacks", "factor"}},
      {Routine::determinant, {"stacks", "factor"}},
      {Routine::singular_values, {"stacks", "factor"}},
      {Routine::fft, {"stacks", "fourier"}},
      {Routine::sort, {"stacks", "sort"}},
      {Routine::argsort, {"stacks", "sort"}}};
  return table;
}

void check_routines(const std::vector<Kernel>& kernels) {
  for (const ir::RoutineInfo& row : ir::routine_table()) {
    const auto is_it = [&](const auto& entry) { return entry.first == row.routine; };
    if (!calls(kernels, row.routine) || std::ranges::any_of(routines(), is_it)) continue;
    fail(Error::Kind::unsupported, {},
         "export: the program calls the library routine {}, which exports lack.\n"
         "Export the parts before and after it.",
         row.name);
  }
}

/// What the files of support/ must be told.
std::string settings(const Interface& interface, const std::vector<Kernel>& kernels,
                     Target target) {
  std::size_t blocks = 1;
  std::size_t values = 1;
  std::size_t check_values = 0;
  for (const Kernel& kernel : kernels) {
    for_each_stmt(kernel.placed.body, [&](const ir::Stmt& stmt) {
      if (const auto* check = stmt.as<ir::Check>())
        check_values = std::max(check_values, check->values.size());
      const auto* result = stmt.as<ir::Result>();
      if (result == nullptr) return;
      blocks = std::max(blocks, result->buffers.size());
      values = std::max(values, result->values.size());
    });
  }
  // A site that the optimiser has found to be out of reach is still delivered.
  for (const std::vector<Outcome>& site : interface.signature().results) {
    std::size_t homes = 0;
    for (const Outcome& outcome : site) homes += outcome.homes.size();
    blocks = std::max(blocks, homes);
    values = std::max(values, site.size() * (2 + 2 * interface.most_axes));
  }
  std::string text;
  const auto define = [&](std::string_view macro, const auto& value) {
    text += fmt::format("#define OB_{} {}\n", macro, value);
  };
  define("RANK", interface.most_axes);
  define("RESULT_BLOCKS", blocks);
  define("RESULT_VALUES", values);
  define("MEMORY_KIND", static_cast<int>(Error::Kind::memory));
  define("ON_HOST", target == Target::c ? 1 : 0);
  if (calls(kernels, Routine::fft, ir::Type::f64)) define("FFTW3", 1);
  if (calls(kernels, Routine::fft, ir::Type::f32)) define("FFTW3F", 1);
  if (target == Target::openacc) define("OPENACC", 1);
  if (target == Target::openmp_target) define("OPENMP_TARGET", 1);
  if (has_driver(target)) {
    define("DEVICE", interface.name + "_device");
    define("REACH", emit::offsets::narrow_reach);
    define("KEY_SLOT", emit::record::key_slot);
    define("FIRST_BYTE_SLOT", emit::record::first_byte_slot);
    define("CHECK_VALUES", check_values);
  }
  text +=
      "\n/* The caches that tiles are first sized for: one core's second, and all the last. "
      "*/\n#ifndef OB_L2_BYTES\n";
  define("L2_BYTES", fmt::format("{}LL", cpu::host_machine().l2_bytes));
  define("L3_BYTES", fmt::format("{}LL", cpu::host_machine().l3_bytes));
  return text + "#endif\n";
}

std::string types_text(const emit::CLibrary& library, Target target) {
  const auto name = [](const ir::TypeInfo& row) { return fmt::format("ob_{}", row.name); };
  const auto bytes = [](const ir::TypeInfo& row) { return std::to_string(row.bytes); };
  return fmt::format(
      "{}{}\nenum {{ {} }};\nstatic const int ob_widths[] __attribute__((unused)) = {{{}}};\n\n"
      "typedef int ob_entry_point(const ob_runtime *, const ob_scalar *, void *const *);\n\n"
      "/* An argument, from either language. Of a number or a function it has only the address. "
      "*/\n"
      "typedef struct {{\n  void *data;\n  int64_t shape[OB_RANK], strides[OB_RANK];\n"
      "  int is_lent; /* Memory for a result, which may give way to new memory if it does not fit. "
      "*/\n}} ob_given;\n",
      library.text(), has_driver(target) ? emit::gpu_abi_in_c : "",
      join(ir::type_table, ", ", name), join(ir::type_table, ", ", bytes));
}

void write_table(emit::CFile& file, const Parameter& array, std::size_t view) {
  constexpr std::size_t in_a_line = 8;
  const ir::Type type = element_of(array.dtype).type;
  const std::size_t width = info(type).bytes;
  std::vector<std::string> numbers;
  for (std::size_t at = 0; at < array.elements.size(); at += width) {
    const ir::Value value = with_element(type, [&](auto element) {
      std::memcpy(&element, &array.elements[at], width);
      if constexpr (std::is_floating_point_v<decltype(element)>) {
        return ir::Value::of_real(element, type);
      } else {
        return ir::Value::of_integer(static_cast<std::int64_t>(element), type);
      }
    });
    numbers.push_back(spell_scalar(file, ir::constant(value)));
  }
  if (numbers.empty()) numbers.emplace_back("0");
  file.out.line("/* {} */", for_comment(array.path));
  file.out.line("static {} ob_table_{}[] = {{", info(type).c_name, view);
  for (std::size_t i = 0; i < numbers.size(); i += in_a_line)
    file.out.line(
        "{},", join(std::span(numbers).subspan(i, std::min(in_a_line, numbers.size() - i)), ", "));
  file.out.line("}};\n");
}

void write_routines(emit::SourceText& out, const std::vector<Kernel>& kernels) {
  out.line(
      "static int ob_call(void *run, int routine, void *const *buffers, const int64_t *scalars) "
      "{{");
  for (const auto& [routine, files] : routines()) {
    if (!calls(kernels, routine)) continue;
    out.line("if (routine == {}) return ob_{}(run, buffers, scalars);", static_cast<int>(routine),
             info(routine).name);
  }
  out.line(
      "return (void)buffers, (void)scalars, ob_raise(run, ob_failed, \"no routine %d.\", "
      "routine);");
  out.line("}}\n");
}

/// The slices of a callback are its arguments' sizes, its arguments, and its results.
void write_callbacks(emit::SourceText& out, const Interface& interface) {
  out.line(
      "static int ob_call_back(void *context, int64_t site, int phase, int count, void *const "
      "*slices, int64_t length) {{");
  out.line("ob_run *const run = context;");
  for (std::size_t i = 0; i < interface.callback_slots.size(); ++i) {
    const HostFunction& function = interface.signature().callbacks[i];
    const Item& item = *std::ranges::find_if(interface.arguments, [&](const Item& each) {
      return each.kind == Kind::callback && each.slot == interface.callback_slots[i];
    });
    std::vector<std::string> values;
    for (const Outcome& argument : function.arguments)
      values.push_back(
          fmt::format("*({} *)slices[{}]", element_of(argument.dtype).in_c, values.size() + 1));
    while (values.size() < function.arguments.size() + function.results.size())
      values.push_back(fmt::format("slices[{}]", values.size() + 1));
    out.line("if (site == {} && (({} *)run->arguments[{}].data)({}))",
             ir::callback_site(static_cast<std::int64_t>(i)), item.type, item.slot,
             join(values, ", "));
    out.line("  return ob_raise(run, ob_failed, \"{} has stopped the run.\");", item.name);
  }
  out.line("return (void)phase, (void)count, (void)slices, (void)length, 0;");
  out.line("}}\n");
}

std::string listed_sizes(const std::vector<std::int64_t>& sizes) {
  return sizes.empty() ? "0"
                       : join(sizes, ", ", [](std::int64_t size) { return std::to_string(size); });
}

void write_takes(emit::SourceText& out, const Interface& interface) {
  const Signature& signature = interface.signature();
  const auto take = [&](std::size_t position, const std::string& given, std::size_t rank,
                        const std::string& layout) {
    out.line("if (!failure) failure = ob_take(&run, &views[{}], &{}, {}, {});",
             view_number(signature, position), given, rank, layout);
  };
  const auto width = [](DType dtype) { return fmt::format("{}, 0", element_of(dtype).bytes()); };
  for_each_item(interface, [&](const Item& item, const auto& /*trail*/) {
    const std::string given = fmt::format("given[{}]", item.slot);
    if (item.kind == Kind::array && !item.is_result)
      take(item.position, given, item.rank, width(item.dtype));
    if (item.kind != Kind::records) return;
    for (const Item& field : item.parts) {
      take(field.position, given, item.rank,
           fmt::format("sizeof({0}), __builtin_offsetof({0}, {1})", item.type, field.name));
    }
  });
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    const Parameter& array = signature.parameters[i];
    if (!array.is_array || array.is_passed) continue;
    take(i,
         fmt::format("(ob_given){{ob_table_{}, {{{}}}}}", view_number(signature, i),
                     listed_sizes(array.example_shape)),
         array.shape.size(), width(array.dtype));
  }
}

bool is_returned_array(const Item& item) { return item.is_result && item.rank > 0; }

void write_call(emit::SourceText& out, const Interface& interface,
                const std::vector<Kernel>& kernels) {
  const Signature& signature = interface.signature();
  const std::size_t count = view_number(signature, signature.parameters.size());
  out.line("int {}_call(ob_given *given) {{", interface.name);
  out.line("ob_run run = ob_begin(given);");
  out.line(
      "if (!given) return ob_end(&run, ob_raise(&run, ob_bad_argument, \"a pointer is null.\"));");
  out.line(
      "const ob_runtime runtime = {{&run, ob_allocate, ob_release, ob_call, ob_fail_check, "
      "ob_keep_result, {}, ob_go_on, run.threads}};",
      interface.callback_slots.empty() ? "0" : "ob_call_back");
  out.line("ob_view views[] = {{");
  for (const Parameter& array : signature.parameters) {
    if (!array.is_array) continue;
    const bool has_own_axes = array.family > 0 && array.record_axes < array.shape.size();
    out.line(
        "{},",
        view_text(array.path, array.dtype, array.shape.size(), array.is_written,
                  has_own_axes ? ", .shape = {" + listed_sizes(array.example_shape) + "}" : ""));
  }
  // The memory that the caller gives for results must lie apart too.
  for (const Item& item : interface.arguments) {
    if (is_returned_array(item)) out.line("{},", view_text(item.name, item.dtype, item.rank, true));
  }
  out.line("{{0}}}};");
  out.line("int failure = 0;");
  write_takes(out, interface);
  std::size_t all = count;
  for (const Item& item : interface.arguments) {
    if (!is_returned_array(item)) continue;
    out.line(
        "if (!failure && given[{0}].data) failure = ob_take(&run, &views[{1}], &given[{0}], {2}, "
        "{3}, 0);",
        item.slot, all++, item.rank, element_of(item.dtype).bytes());
  }
  out.line("if (!failure) failure = ob_require_apart(&run, views, {});", all);
  for (const Kernel& kernel : kernels) {
    out.line("if ({}) failure = ob_run_{}(&run, &runtime, views);",
             &kernel == kernels.data() ? "!failure" : "failure == ob_unfit", kernel.name);
  }
  out.line("ob_give_back(&run, views, {});", count);
  out.line("return ob_end(&run, failure);");
  out.line("}}\n");
  out.line("const char *{}_message(void) {{ return ob_message; }}\n", interface.name);
  out.line("void {}_release(void) {{ {}ob_free_spares(); }}", interface.name,
           calls(kernels, Routine::fft) ? "ob_keep_plans(0), " : "");
}

std::string support_for(const std::vector<Kernel>& kernels, Target target) {
  std::vector<std::string_view> parts{"run", "arrays"};
  if (has_driver(target)) parts.emplace_back("driver");
  for (const auto& [routine, files] : routines()) {
    for (const std::string_view file : files) {
      if (calls(kernels, routine) && std::ranges::count(parts, file) == 0) parts.push_back(file);
    }
  }
  const std::string device =
      fmt::format("{}\nextern ob_device OB_DEVICE;\n\n", support_text("device"));
  return (has_driver(target) ? device : "") + join(parts, "\n", support_text);
}

}  // namespace

bool calls(const std::vector<Kernel>& kernels, Routine routine, std::optional<ir::Type> type) {
  bool found = false;
  for (const Kernel& kernel : kernels) {
    for_each_stmt(kernel.placed.body, [&](const ir::Stmt& stmt) {
      const auto* call = stmt.as<ir::Call>();
      found |= call != nullptr && call->routine == routine &&
               (!type || call->buffers[0].type() == *type);
    });
  }
  return found;
}

Files binding(const Interface& interface, const std::vector<Kernel>& kernels, Target target) {
  check_routines(kernels);
  const std::string& name = interface.name;
  const Signature& signature = interface.signature();
  emit::CFile file{.buffers = {}, .on_stack = {}, .flushes = false};
  emit::SourceText& out = file.out;
  for (const Kernel& kernel : kernels) out.line("ob_entry_point {};", kernel.name);
  if (has_driver(target)) out.line("extern const ob_manifest {}_manifest;", kernels[0].name);
  out.line("enum {{ ob_unfit = -2 }};\n");
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    const Parameter& array = signature.parameters[i];
    if (array.is_array && !array.is_passed) write_table(file, array, view_number(signature, i));
  }
  write_routines(out, kernels);
  if (!interface.callback_slots.empty()) write_callbacks(out, interface);
  for (const Kernel& kernel : kernels)
    write_form_function(file, interface, kernel, target, &kernel == &kernels.back());
  write_call(out, interface, kernels);
  // The user's names come before the system's headers, which may have macros of any name.
  const std::string source = fmt::format(
      "/* Checks the arguments of {0}, and hands them to a kernel. */\n\n{3}#include \"{0}.h\"\n"
      "#include \"{0}_types.h\"\n\nint {0}_call(ob_given *given);\n\n{1}\n#include "
      "\"{0}_support.h\"\n\n{2}",
      name, c_function(interface), out.str(), partial_initialisers);
  return {{name + ".c", source},
          {name + "_types.h",
           settings(interface, kernels, target) + "\n" + types_text(file.library, target)},
          {name + "_support.h", support_for(kernels, target)}};
}

}  // namespace outboard::program::exporting
