#include "compile/gpu_pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compile/attempt.hpp"
#include "compile/branch_schedule.hpp"
#include "compile/gpu_schedule.hpp"
#include "compile/nest_schedule.hpp"
#include "compile/shared_passes.hpp"
#include "compile/streaming_schedule.hpp"
#include "emit/gpu_emitter.hpp"
#include "ir/printer.hpp"
#include "ir/symbols.hpp"
#include "runtime/gpu/accelerator.hpp"
#include "runtime/gpu/library.hpp"
#include "runtime/kernel_cache.hpp"
#include "transform/eliminate_common_subexpressions.hpp"
#include "transform/form_accumulations.hpp"
#include "transform/form_multiply_adds.hpp"
#include "transform/gpu/assign_queues.hpp"
#include "transform/gpu/hoist_from_kernels.hpp"
#include "transform/gpu/insert_copies.hpp"
#include "transform/gpu/mark_overwritten.hpp"
#include "transform/gpu/move_scalar_work.hpp"
#include "transform/gpu/place_barriers.hpp"
#include "transform/gpu/place_waits.hpp"
#include "transform/gpu/wait_for_checks.hpp"
#include "transform/lower_rings.hpp"
#include "transform/merge_axes.hpp"
#include "transform/pace_loop.hpp"

namespace outboard::compile {
namespace {

ir::Program pace_loops(ir::Program program, const std::vector<ir::Symbol>& loops) {
  const ir::SymbolSet left = declared_in(program.body);
  for (const ir::Symbol& loop : loops) {
    if (left.contains(loop)) attempt(program, transform::pace_loop(program, loop));
  }
  return program;
}

/// If the user has chosen nests for the device, all loops but theirs stay on the host too.
std::vector<ir::Symbol> host_loops(const Passes& passes, std::vector<ir::Symbol> loops) {
  const std::vector<ir::Symbol>& chosen = passes.directions().offloaded;
  if (chosen.empty()) return loops;
  ir::SymbolSet moving;
  for_each_stmt(passes.program().body, [&](const ir::Stmt& stmt) {
    const auto* loop = stmt.as<ir::For>();
    if (loop != nullptr && is_among(chosen, *loop)) moving.merge(ir::declared_in({stmt}));
    if (loop != nullptr && !moving.contains(loop->range.var)) loops.push_back(loop->range.var);
  });
  return loops;
}

void require_no_float64(const ir::Program& program, const Gpu& gpu) {
  const auto check = [&](const ir::Buffer& buffer) {
    if (buffer.space == ir::Space::host || buffer.symbol.type() != ir::Type::f64) return;
    fail(Error::Kind::unsupported, {},
         "{} has no float64, which this program's arrays need.\nUse float32, or another device. "
         "The solvers of linalg always work in float64.",
         gpu.model);
  };
  std::ranges::for_each(program.buffers, check);
  for_each_stmt(program.body, [&](const ir::Stmt& stmt) {
    if (const auto* alloc = stmt.as<ir::Alloc>()) check(alloc->buffer);
  });
}

std::string gpu_identity(const ir::Program& program, const Gpu& gpu, const GpuOptions& options) {
  std::string identity = fmt::format(
      "{} {} units={} threads={} shared={} memory={} f64={} atomics={} paced={}", gpu.fingerprint,
      static_cast<int>(gpu.dialect), gpu.units, gpu.most_threads, gpu.shared_bytes,
      gpu.memory_bytes, gpu.has_float64, gpu.has_wide_atomics, options.paces_time_loops);
  for (const std::size_t position : options.streamed)
    identity += fmt::format(" streams={}", position);
  for (const std::size_t position : options.kept) identity += fmt::format(" keeps={}", position);
  return identity + identity_of(options.directions, program) + "\n" + ir::print(program);
}

}  // namespace

std::vector<ir::Symbol> run_gpu_loop_passes(Passes& passes, bool paces_time_loops) {
  if (!passes.directions().optimizes) {
    auto paced = run_lowering(passes, paces_time_loops);
    passes.run("form_accumulations", transform::form_accumulations);
    passes.run("find_parallel_loops", find_parallel_loops, paced);
    return paced;
  }
  // With more streams, a marching thread's loads in flight would not fit in its registers.
  auto paced = run_array_passes(passes, {.round_trip_cost = 60,
                                         .most_streams = 32,
                                         .folds_rings = false,
                                         .paces_time_loops = paces_time_loops,
                                         .is_for_gpu = true});
  passes.run("move_parallel_loops_out", move_parallel_loops_out, fixed_loops(passes, paced));
  run_fusion(passes, paced, true);
  passes.run("move_conditions_out", move_conditions_out, passes.directions().pinned, true);
  passes.run("mark_overwritten", transform::mark_overwritten);
  return paced;
}

ir::Program optimize_for_gpu(const ir::Program& program, const Gpu& gpu,
                             const std::vector<ir::Routine>& offered, const GpuOptions& options) {
  using namespace transform;
  std::vector<ir::Symbol> kept;
  for (const std::size_t position : options.kept) kept.push_back(program.buffers[position].symbol);
  Passes passes(program, options.directions);
  const auto paced = run_gpu_loop_passes(passes, options.paces_time_loops);
  passes.run("merge_axes", merge_axes);

  passes.run("stream_parameters", stream_parameters, options.streamed);
  passes.run("form_kernels", form_kernels, gpu, host_loops(passes, paced));
  passes.run("form_multiply_adds", form_multiply_adds);  // earlier, it would hide accumulations
  passes.run("place_barriers", place_barriers);
  passes.run("pace_loops", pace_loops, paced);
  passes.run("lower_rings", lower_rings);
  passes.run("move_scalar_work", move_scalar_work, offered, gpu.has_float64, kept);
  passes.run("hoist_from_kernels", hoist_from_kernels);
  passes.run("wait_for_checks", wait_for_checks, offered);

  passes.run("insert_copies", insert_copies, offered, kept);
  passes.run("assign_queues", assign_queues);
  passes.run("place_waits", place_waits);
  passes.run("eliminate_common_subexpressions", eliminate_common_subexpressions);
  if (!gpu.has_float64) require_no_float64(passes.program(), gpu);
  return passes.program();
}

runtime::GpuKernel compile_for_gpu(const ir::Program& program, runtime::Accelerator& accelerator,
                                   const GpuOptions& options) {
  const Gpu& gpu = accelerator.description();
  const auto generate = [&] {
    return emit::emit_gpu_host(optimize_for_gpu(program, gpu, runtime::device_routines(), options),
                               gpu);
  };
  return {accelerator, runtime::load_or_compile(gpu_identity(program, gpu, options), generate)};
}

bool is_compiled_for_gpu(const ir::Program& program, const Gpu& gpu, const GpuOptions& options) {
  return runtime::is_cached(gpu_identity(program, gpu, options));
}

}  // namespace outboard::compile
