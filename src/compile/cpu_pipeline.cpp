#include "compile/cpu_pipeline.hpp"

#include <fmt/core.h>

#include "compile/branch_schedule.hpp"
#include "compile/chain_schedule.hpp"
#include "compile/layout_schedule.hpp"
#include "compile/level_schedule.hpp"
#include "compile/limits.hpp"
#include "compile/nest_schedule.hpp"
#include "compile/row_schedule.hpp"
#include "compile/shared_passes.hpp"
#include "compile/sum_schedule.hpp"
#include "compile/task_schedule.hpp"
#include "compile/thread_schedule.hpp"
#include "device/cpu/host.hpp"
#include "emit/c_emitter.hpp"
#include "ir/printer.hpp"
#include "runtime/kernel_cache.hpp"
#include "transform/carry_in_variables.hpp"
#include "transform/eliminate_common_subexpressions.hpp"
#include "transform/form_multiply_adds.hpp"
#include "transform/hoist_invariants.hpp"
#include "transform/hoist_loads.hpp"
#include "transform/inline_temporaries.hpp"
#include "transform/merge_axes.hpp"
#include "transform/peel_seams.hpp"
#include "transform/place_on_host.hpp"

namespace outboard::compile {
namespace {

std::string cpu_identity(const ir::Program& program, const CpuOptions& options) {
  const Machine& machine = cpu::host_machine();
  return fmt::format("tile_in_time={} paced={} cores={} l2={}{}\n{}", options.tile_in_time,
                     options.paces_time_loops, machine.cores, machine.l2_bytes,
                     identity_of(options.directions, program), ir::print(program));
}

void run_as_directed(Passes& passes, const Machine& machine, const CpuOptions& options) {
  const auto paced = run_lowering(passes, options.paces_time_loops);
  passes.run("schedule_threads", schedule_threads, machine, paced, false, options.directions);
  passes.run("vectorize_loops", vectorize_loops, machine, options.directions.vectorized);
}

void run_optimizing(Passes& passes, const Machine& machine, const CpuOptions& options) {
  using namespace transform;
  const Directions& directions = options.directions;
  const auto paced = run_array_passes(passes, {.round_trip_cost = cpu_round_trip_cost,
                                               .most_streams = most_streams,
                                               .folds_rings = true,
                                               .paces_time_loops = options.paces_time_loops,
                                               .is_for_gpu = false});
  passes.run("move_serial_loops_in", move_serial_loops_in, fixed_loops(passes, paced));
  run_fusion(passes, paced, false);
  passes.run("sum_columns_in_passing", sum_columns_in_passing, machine);
  passes.run("move_parallel_loops_in", move_parallel_loops_in, machine, directions.pinned);
  passes.run("choose_layouts", choose_layouts, directions.laid_out);
  passes.run("flatten_sweeps", flatten_sweeps);
  passes.run("vectorize_levels", vectorize_levels, machine, directions.pinned);
  passes.run("move_conditions_out", move_conditions_out, directions.pinned, false);
  passes.run("sum_triangles_ahead", sum_triangles_ahead, fixed_loops(passes, paced));
  passes.run("schedule_chains", schedule_chains, machine);
  passes.run("schedule_threads", schedule_threads, machine, paced, options.tile_in_time,
             directions);
  passes.run("vectorize_loops", vectorize_loops, machine, directions.vectorized);
  passes.run("merge_axes", merge_axes);
  passes.run("peel_seams", peel_seams);
  passes.run("schedule_tasks", schedule_tasks, machine);
  passes.run("schedule_sums", schedule_sums, machine);
  passes.run("carry_in_variables", carry_in_variables);
  if (machine.has_fma) passes.run("form_multiply_adds", form_multiply_adds);
  passes.run("recognize_copies", recognize_copies);
  passes.run("schedule_rows", schedule_rows, machine);
}

}  // namespace

ir::Program optimize_for_cpu(const ir::Program& program, const Machine& machine,
                             const CpuOptions& options) {
  using namespace transform;
  Passes passes(program, options.directions);
  (options.directions.optimizes ? run_optimizing : run_as_directed)(passes, machine, options);
  passes.run("place_on_host", place_on_host);
  passes.run("hoist_loads", hoist_loads);
  passes.run("hoist_invariants", hoist_invariants);
  passes.run("eliminate_common_subexpressions", eliminate_common_subexpressions);
  return passes.program();
}

runtime::Kernel compile_for_cpu(const ir::Program& program, const CpuOptions& options) {
  const Machine& machine = cpu::host_machine();
  return runtime::Kernel(runtime::load_or_compile(cpu_identity(program, options), [&] {
    return emit::emit_c(optimize_for_cpu(program, machine, options), machine.vector_bytes);
  }));
}

bool is_compiled_for_cpu(const ir::Program& program, const CpuOptions& options) {
  return runtime::is_cached(cpu_identity(program, options));
}

}  // namespace outboard::compile
