#include "compile/cpu_schedule.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "analysis/cost.hpp"
#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "support/log.hpp"
#include "transform/bin_points.hpp"
#include "transform/fold_ring.hpp"
#include "transform/pace_loop.hpp"
#include "transform/parallelize.hpp"
#include "transform/prefetch_rows.hpp"
#include "transform/tile.hpp"
#include "transform/tile_in_time.hpp"
#include "transform/unroll_and_jam.hpp"
#include "transform/vectorize.hpp"

namespace outboard::compile {
namespace {

using namespace ir;
using namespace transform;
using Box = std::vector<For>;
using TileSizes = std::vector<std::optional<Expr>>;
int knob(const char* n, int d) {
  const char* v = getenv(n);
  return v ? atoi(v) : d;
}

template <class T>
bool accepted(const Outcome<T>& outcome) {
  if (!outcome) log(LogTopic::passes, "refused: " + outcome.refusal().reason);
  return static_cast<bool>(outcome);
}

bool attempt(Program& program, const Outcome<Program>& outcome) {
  if (accepted(outcome)) program = *outcome;
  return static_cast<bool>(outcome);
}

Expr extent(const For& loop) { return loop.range.end - loop.range.begin; }

/// The number of points in some loops of a box, or 1 if there are none.
Expr points_in(std::span<const For> loops) {
  Expr points = 1;
  for (const For& loop : loops) points = points * max(extent(loop), 1);
  return points;
}

/// The boxes among the statements, at any depth, that lie in no other parallel or threaded loop.
void outermost_boxes(const Body& body, bool within_threads, std::vector<Box>& found) {
  for (const Stmt& stmt : body) {
    const auto* loop = stmt.as<For>();
    const LoopKind kind = loop != nullptr ? loop->kind : LoopKind::serial;
    if (kind == LoopKind::parallel) {
      // Only the first loop's bounds may be loaded, and then it is a box of its own.
      const Box box = parallel_box(*loop);
      found.push_back(box.empty() ? Box{*loop} : box);
    } else if (within_threads || (kind != LoopKind::threaded && kind != LoopKind::pipelined)) {
      for (const Body* inner : bodies(stmt)) outermost_boxes(*inner, within_threads, found);
    }
  }
}

std::vector<Box> outermost_boxes(const Body& body, bool within_threads) {
  std::vector<Box> found;
  outermost_boxes(body, within_threads, found);
  return found;
}

bool is_innermost(const For& loop) { return all_loops(loop.body).empty(); }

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
    TileSizes sizes(box.size());
    sizes.back() = pace.block;
    program = tile(program, box[0].range.var, sizes)->program;
  }
  return program;
}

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
  if (getenv("JAM")) return knob("JAM", 1);
  for (const int factor : {4, 2}) {
    const bool fits = shared + factor * (stores + 1) <= machine.vector_registers * 3 / 4;
    if (shared > 0 && fits && analysis::statement_cost(innermost) * factor < 600) return factor;
  }
  return 1;
}

/// The innermost loops of each outermost box that has them, with the loops over its tiles left out.
std::vector<Box> boxes_of_points(const Body& body) {
  std::vector<Box> found;
  for_each_stmt(body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) return;
    const Box box = parallel_box(*loop);
    if (box.empty() || !is_innermost(box.back())) return;
    if (found.empty() || found.back().back().range.var != box.back().range.var)
      found.push_back(box);
  });
  return found;
}

}  // namespace

std::vector<Symbol> find_time_loops(const Program& program) {
  std::vector<Symbol> loops;
  for (const Stmt& stmt : program.body) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) continue;
    const auto is_map = [](const Stmt& inner) { return inner.as<Map>() != nullptr; };
    if (std::ranges::any_of(loop->body, is_map)) loops.push_back(loop->range.var);
  }
  return loops;
}

Program fold_rings(Program program, const std::vector<Symbol>& time_loops) {
  for (const Buffer& buffer : std::vector(program.buffers)) {
    if (!buffer.layout.ring) continue;
    for (const Symbol& loop : time_loops) attempt(program, fold_ring(program, buffer.symbol, loop));
  }
  return program;
}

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
                        .prefers_shuffles = machine.vector_bytes == 64 && knob("SHUF", 1)};
  for (const Box& box : boxes_of_points(program.body)) {
    if (!attempt(program, vectorize(program, box.back().range.var, unit)) || box.size() == 1)
      continue;
    const int factor = jam_factor(box[0], box.back().body, machine);
    if (factor > 1) attempt(program, unroll_and_jam(program, box[0].range.var, factor));
    if (knob("PF", 1)) attempt(program, prefetch_rows(program, box[box.size() - 2].range.var));
  }
  return program;
}

}  // namespace outboard::compile
