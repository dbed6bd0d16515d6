#include "device/cpu/host.hpp"
#include "emit/c_emitter.hpp"
#include "emit/gpu_emitter.hpp"
#include "program/export/targets.hpp"
#include "program/stablehlo/stablehlo.hpp"
#include "program/state.hpp"

namespace outboard::program {
namespace {

using namespace exporting;

/// What a call in Outboard would run, or for directives what an export would.
std::string library_source(const State& state, Target target) {
  if (target == Target::c)
    return emit::emit_c(placed(state, nullptr), cpu::host_machine().vector_bytes);
  if (!has_driver(target))
    return host_source(placed_for(forms_for(state, target)[0], state.schedule(), target), target);
  const Gpu gpu{.dialect = target == Target::opencl ? Gpu::Dialect::opencl : Gpu::Dialect::cuda};
  return (target == Target::hip ? "#include <hip/hip_runtime.h>\n" : "") +
         emit::emit_gpu_kernels(placed(state, &gpu), gpu);
}

}  // namespace

/// One line for each family of targets.
std::string source(const State& state, std::string_view target) {
  if (target == "stablehlo") return stablehlo_source(state);
  return library_source(state, target_named(target == "cpu" ? "c" : target));
}

}  // namespace outboard::program
