#include "compile/space_schedule.hpp"

#include <algorithm>

#include "analysis/cost.hpp"
#include "analysis/effects.hpp"
#include "compile/attempt.hpp"
#include "compile/boxes.hpp"
#include "ir/build.hpp"
#include "transform/parallelize.hpp"
#include "transform/prefetch_rows.hpp"
#include "transform/tile.hpp"
#include "transform/unroll_and_jam.hpp"
#include "transform/vectorize.hpp"

namespace outboard::compile {
namespace {

using namespace ir;
using namespace transform;
using TileSizes = std::vector<std::optional<Expr>>;

TileSizes sizes_for_threads(const Program& program, const Box& box, const Machine& machine) {
  // Enough work to outweigh starting a thread, in additions.
  constexpr std::int64_t least_work = 1 << 20;
  // About how many rows of each stream a jammed stencil of order 8 has in use at once.
  constexpr std::int64_t planes_in_use = 8;
  const std::int64_t least_points =
      least_work / (analysis::statement_cost(box.back().body) + 1) + 1;
  TileSizes sizes(box.size());
  if (box.size() == 1) {
    sizes[0] = is_innermost(box[0]) ? ceil_div(least_points, 64) * 64 : 1;
    return sizes;
  }
  sizes[0] = max(ceil_div(least_points, points_in(std::span(box).subspan(1)) * 4) * 4, 32);
  const std::int64_t bytes =
      std::max<std::int64_t>(analysis::bytes_per_point(program, {box[0]}, box.size()), 4);
  const std::int64_t points_in_cache = machine.l2_bytes / 2 / (planes_in_use * bytes);
  sizes[1] = box.size() == 2
                 ? ceil_div(points_in_cache + 1, 64) * 64
                 : max(floor_div(points_in_cache, points_in(std::span(box).subspan(2))), 16);
  return sizes;
}

/// Jamming pays as far as neighbouring iterations load the same elements and those fit in
/// registers.
int jam_factor(const For& loop, const Body& innermost, const Machine& machine) {
  std::unordered_set<Expr> loads;
  std::int64_t stores = 0;
  for (const analysis::Access& access : analysis::effects(innermost).accesses) {
    if (access.writes) ++stores;
    if (!access.writes && mentions(load(access.buffer, access.indices), {loop.range.var})) {
      loads.insert(load(access.buffer, access.indices));
    }
  }
  const std::int64_t shared = std::ranges::count_if(loads, [&](const Expr& read) {
    return loads.contains(substitute(read, {{loop.range.var, loop.range.var + 1}}));
  });
  for (const int factor : {4, 2}) {
    const bool fits = shared + factor * (stores + 1) <= machine.vector_registers * 3 / 4;
    if (shared > 0 && fits && analysis::statement_cost(innermost) * factor < 600) return factor;
  }
  return 1;
}

}  // namespace

Program tile_for_threads(Program program, const Machine& machine) {
  for (const Box& box : outermost_boxes(program.body, false)) {
    const auto tiled = tile(program, box[0].range.var, sizes_for_threads(program, box, machine));
    if (!accepted(tiled)) continue;
    program = tiled->program;
    for (const Symbol& loop : tiled->tile_loops) attempt(program, run_on_threads(program, loop));
  }
  return program;
}

Program schedule_rows(Program program, const Machine& machine) {
  // Half of all unaligned 32-byte loads split a cache line, and all 64-byte ones do.
  const VectorUnit unit{.bytes = machine.vector_bytes,
                        .prefers_shuffles = machine.vector_bytes == 64};
  for (const Box& box : innermost_boxes(program.body)) {
    if (!attempt(program, vectorize(program, box.back().range.var, unit)) || box.size() == 1)
      continue;
    const int factor = jam_factor(box[0], box.back().body, machine);
    if (factor > 1) attempt(program, unroll_and_jam(program, box[0].range.var, factor));
    if (box.size() == 3) attempt(program, prefetch_rows(program, box[0].range.var));
  }
  return program;
}

}  // namespace outboard::compile
