#include "compile/time_schedule.hpp"

#include <algorithm>

#include "analysis/cost.hpp"
#include "analysis/effects.hpp"
#include "compile/attempt.hpp"
#include "compile/boxes.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "transform/bin_points.hpp"
#include "transform/pace_loop.hpp"
#include "transform/parallelize.hpp"
#include "transform/tile.hpp"
#include "transform/tile_in_time.hpp"

namespace outboard::compile {
namespace {

using namespace ir;
using namespace transform;

bool loads_indices(const Body& body) {
  return std::ranges::any_of(analysis::effects(body).accesses, [](const analysis::Access& access) {
    return std::ranges::any_of(access.indices, [](const Expr& i) { return i.node().reads_memory; });
  });
}

Outcome<Program> tile_time_loop(Program program, const Symbol& time_loop) {
  const Body steps = find_loop(program, time_loop).body;
  Box grid;
  for (const Box& box : outermost_boxes(steps, false)) {
    if (box.size() > grid.size()) grid = box;
  }
  if (grid.empty()) return refuse("loop {} holds no parallel loop", time_loop.name());
  // Rows stay whole, so a point's cell is a row, and looking for points costs little beside it.
  const std::size_t axes = std::clamp<std::size_t>(grid.size() - 1, 1, 2);
  for (const Stmt& stmt : steps) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || grid.size() == 1 || !is_innermost(*loop) || !loads_indices(loop->body))
      continue;
    const Outcome<Program> binned = bin_points(program, time_loop, loop->range.var, axes);
    if (!binned) return binned;
    program = *binned;
  }
  const Outcome<Skewing> skewing = find_skewing(program, time_loop, axes);
  if (!skewing) return skewing.refusal();
  const auto rows = std::span(grid).subspan(axes);
  if (mentions(points_in(rows), {time_loop})) return refuse("the rows change from step to step");

  const Skewing::Axis& front = skewing->axes.front();
  const Skewing::Axis& strip = skewing->axes.back();
  const TileShape shape{.tiled_axes = static_cast<int>(axes),
                        .front_extent = front.end - front.begin,
                        .strip_extent = axes == 2 ? strip.end - strip.begin : 1,
                        .row_extent = points_in(rows),
                        .front_skew = front.skew,
                        .strip_skew = axes == 2 ? strip.skew : 0,
                        .point_bytes = analysis::bytes_per_point(program, steps, grid.size())};
  const PaceVariables pace;
  program = transform::tile_in_time(*pace_loop(program, time_loop, shape, pace), *skewing,
                                    {pace.depth, pace.front, pace.strip});

  // Within a tile, short pieces of the rows keep a stencil's neighbours in the first cache.
  for (const Box& box : outermost_boxes(find_loop(program, time_loop).body, true)) {
    if (box.size() <= axes || !is_innermost(box.back())) continue;
    std::vector<std::optional<Expr>> sizes(box.size());
    sizes.back() = pace.block;
    program = tile(program, box[0].range.var, sizes)->program;
  }
  return program;
}

}  // namespace

Program find_parallel_loops(Program program, const std::vector<Symbol>& time_loops) {
  for (const Symbol& loop : all_loops(program.body)) {
    if (std::ranges::count(time_loops, loop) == 0) attempt(program, parallelize(program, loop));
  }
  return program;
}

Program schedule_time_loops(Program program, const std::vector<Symbol>& time_loops,
                            bool tile_in_time) {
  for (const Symbol& loop : time_loops) {
    if (tile_in_time && attempt(program, tile_time_loop(program, loop))) continue;
    attempt(program, pace_loop(program, loop));
  }
  return program;
}

}  // namespace outboard::compile
