#include "program/export/targets.hpp"

#include <algorithm>

#include "compile/cpu_pipeline.hpp"
#include "compile/gpu_pipeline.hpp"
#include "device/cpu/host.hpp"
#include "emit/c_emitter.hpp"
#include "emit/c_text.hpp"
#include "emit/directives.hpp"
#include "emit/gpu_abi.hpp"
#include "emit/line_breaks.hpp"
#include "emit/table_host.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"
#include "program/export/support.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::program::exporting {
namespace {

using namespace ir;

constexpr std::array<std::string_view, 6> target_names{"c",    "openacc", "openmp-target",
                                                       "cuda", "hip",     "opencl"};

/// A large accelerator, within the limits that all have. Under directives a block is too small to
/// march through a stencil, which needs registers that outlast its thread loops.
Gpu device_for(Target target) {
  return {.dialect = target == Target::opencl ? Gpu::Dialect::opencl : Gpu::Dialect::cuda,
          .units = 80,
          .most_threads = has_driver(target) ? 256 : 64,
          .argument_bytes = 4096,
          .memory_bytes = std::int64_t{8} << 30};
}

/// The front door has the texts of the user's exceptions, and the checks only their numbers.
Body with_messages(const Body& body, const std::vector<std::string>& failures) {
  return rewrite(body, [&](const Stmt& stmt) -> Body {
    const auto* check = stmt.as<Check>();
    if (check == nullptr || check->kind != Error::Kind::raised || !check->message.ends_with('#'))
      return {stmt};
    const std::string& text = check->message;
    const std::size_t mark = text.rfind('#', text.size() - 2);
    const std::string& words = failures.at(std::stoul(text.substr(mark + 1)));
    return {Check{check->condition,
                  text.substr(0, mark) + emit::replaced(words, "{}", "{ }"),
                  {},
                  check->kind}};
  });
}

/// Nothing can time the others.
Body with_first_choices(const Body& body) {
  return rewrite(body, [](const Stmt& stmt) -> Body {
    const auto* tune = stmt.as<Tune>();
    if (tune == nullptr) return {stmt};
    Substitution known;
    for (std::size_t i = 0; i < tune->vars.size(); ++i)
      known.emplace(tune->vars[i], number(tune->choices[0][i], tune->vars[i].type()));
    for_each_stmt(tune->body, [&](const Stmt& inner) {
      const auto* let = inner.as<Let>();
      if (let == nullptr || is_real(let->var.type()) || let->value.node().reads_memory) return;
      const Expr value = substitute(let->value, known);
      if (value.as<Const>() != nullptr) known.emplace(let->var, value);
    });
    return {Block{substitute(tune->body, known)}};
  });
}

Plan plan_for(const Form& form, Schedule schedule) {
  try {
    return Planner(form.subject, schedule).guarded(form.example);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::value || !form.subject.is_operator) throw;
  }
  // A form whose edges are loops of their own may have no place for the user's rewrites.
  schedule.steps.clear();
  return Planner(form.subject, schedule).guarded(form.example);
}

constexpr std::string_view kernel_head =
    R"(/* The program's loops. Helpers come first, and the entry point is the last function. Values and
   helpers are declared whether or not they are used. */
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-label"
)";

// In kernels too, values are declared whether or not they are used.
constexpr std::string_view cuda_head =
    "#include <cuda_runtime.h>\n#pragma nv_diag_suppress 177, 550";
constexpr std::string_view hip_head =
    "#include <hip/hip_runtime.h>\n#pragma GCC diagnostic ignored \"-Wunused\"";

std::string entry_point_source(const ir::Program& placed, Target target) {
  // Nothing interrupts an export, but a failure must end another thread's long loop.
  bool polls = false;
  for_each_stmt(placed.body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    polls |= loop != nullptr && loop->kind == LoopKind::threaded && holds_any<Check>(loop->body);
  });
  if (target == Target::c) return emit::emit_c(placed, cpu::host_machine().vector_bytes, polls);
  if (!has_driver(target))
    return emit::emit_directives(placed,
                                 target == Target::openacc ? emit::openacc : emit::openmp_target);
  const Gpu gpu = device_for(target);
  const emit::Kernels kernels(placed, gpu);
  emit::CFile file = emit::c_file_for(placed);
  emit::TableHost host(file, placed, kernels);
  file.gpu = &host;
  emit::write_entry_point(file, placed);
  return file.library.text() + std::string(emit::gpu_abi_in_c) + "\n" + file.functions +
         file.out.str() + "\n" + host.manifest(false);
}

std::string kernels_source(const emit::Kernels& kernels) {
  return std::string(emit::offsets::narrow) + kernels.prelude() + "\n" +
         join(kernels.all(), "\n",
              [](const emit::KernelText& kernel) { return kernel.choices[0].source; });
}

}  // namespace

Target target_named(std::string_view name) {
  const auto* const found = std::ranges::find(target_names, name);
  if (found != target_names.end()) return static_cast<Target>(found - target_names.begin());
  fail(Error::Kind::value, {}, "there is no target {}.\nThe targets are {} and stablehlo.",
       in_quotes(name), join(target_names, ", "));
}

std::string_view name_of(Target target) {
  return target_names.at(static_cast<std::size_t>(target));
}

std::vector<Form> forms_for(const State& state, Target target) {
  const Origin& origin = *state.origin;
  std::vector<Form> forms =
      origin.forms ? origin.forms()
                   : std::vector<Form>{{origin.subject, origin.example, origin.signature}};
  if (target != Target::c) forms.erase(forms.begin(), forms.end() - 1);
  return forms;
}

ir::Program placed_for(const Form& form, const Schedule& schedule, Target target) {
  Plan plan = plan_for(form, schedule);
  plan.program.body = with_messages(plan.program.body, form.signature.failures);
  const bool is_paced = form.subject.is_operator;
  if (target == Target::c) {
    return compile::optimize_for_cpu(plan.program, cpu::host_machine(),
                                     {form.tiles_in_time, is_paced, plan.directions});
  }
  ir::Program placed =
      compile::optimize_for_gpu(plan.program, device_for(target), {},
                                {.paces_time_loops = is_paced, .directions = plan.directions});
  placed.body = with_first_choices(placed.body);
  return placed;
}

std::string host_source(const ir::Program& placed, Target target) {
  return fmt::format("{}{}{}", kernel_head, partial_initialisers,
                     entry_point_source(placed, target));
}

std::string device_source(const ir::Program& placed, Target target) {
  constexpr std::size_t added_operands = 8;
  const Gpu gpu = device_for(target);
  const emit::Kernels kernels(placed, gpu);
  std::string table;
  std::size_t most_arguments = 0;
  for (const emit::KernelText& kernel : kernels.all()) {
    if (kernel.direct_count < kernel.arguments.size()) {
      fail(Error::Kind::unsupported, {},
           "export: the kernel {} needs {} arrays and numbers, which is more than one can take.\n"
           "Split its loop, or use another target.",
           kernel.name, kernel.arguments.size());
    }
    most_arguments = std::max(most_arguments, kernel.arguments.size());
    table += target == Target::opencl ? fmt::format("\n    \"{}\",", kernel.name)
                                      : fmt::format("\n      (const void *){},", kernel.name);
  }
  const std::string source = emit::with_short_lines(kernels_source(kernels));
  if (target == Target::opencl) {
    return fmt::format(
        "#include <stdint.h>\n\nstatic const char ob_source[] ={};\n\n"
        "static const char *const ob_kernel_names[] = {{{}\n    0}};\n\n{}\n{}",
        emit::text_literal(source), table, support_text("device"), support_text("opencl"));
  }
  // Another export in the same program may have kernels of the same names.
  return fmt::format(
      "{}\n\n#define OB_API(name) {}##name\n#define OB_MOST_OPERANDS {}\n\n{}\n"
      "static const void *ob_kernel(int number) {{\n  const void *const all[] = {{{}\n      "
      "nullptr}};\n"
      "  return all[number];\n}}\n\n{}\n{}",
      target == Target::cuda ? cuda_head : hip_head, name_of(target),
      most_arguments + added_operands, emit::replaced(source, "extern \"C\" ", "static "), table,
      support_text("device"), support_text("cuda"));
}

}  // namespace outboard::program::exporting
