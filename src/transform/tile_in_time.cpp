#include "transform/tile_in_time.hpp"

#include <algorithm>
#include <utility>

#include "analysis/dependences.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

struct BoxSweep {
  std::vector<For> box;
  std::vector<analysis::Access> accesses;
};

/// The loop that a statement is, or that it runs only on a condition that loads nothing.
const For* sweep_in(const Stmt& stmt) {
  const auto* branch = stmt.as<If>();
  if (branch == nullptr) return stmt.as<For>();
  const bool plain = branch->then.size() == 1 && branch->otherwise.empty() &&
                     !branch->condition.node().reads_memory;
  return plain ? sweep_in(branch->then[0]) : nullptr;
}

bool holds_threads(const Body& body) {
  bool found = false;
  for_each_stmt(body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    found |=
        loop != nullptr && (loop->kind == LoopKind::threaded || loop->kind == LoopKind::pipelined);
  });
  return found;
}

Outcome<std::vector<BoxSweep>> find_sweeps(const For& steps, std::size_t axes) {
  const Symbol& time = steps.range.var;
  const analysis::Effects whole = analysis::effects(steps.body);
  if (steps.kind != LoopKind::serial || steps.step != 1 || steps.body.empty() ||
      holds_threads(steps.body) || whole.ordered || whole.may_fail) {
    return refuse("loop {} is not a plain serial loop over sweeps", time.name());
  }
  std::vector<BoxSweep> sweeps;
  for (const Stmt& stmt : steps.body) {
    const For* loop = sweep_in(stmt);
    std::vector<For> box = loop != nullptr ? parallel_box(*loop) : std::vector<For>{};
    const auto moves = [&](const For& axis) {
      return mentions(axis.range.begin, {time}) || mentions(axis.range.end, {time});
    };
    if (box.size() < axes || std::ranges::any_of(std::span(box).first(axes), moves)) {
      return refuse("statement {} of loop {} is not a fixed box of {} parallel loops",
                    sweeps.size() + 1, time.name(), axes);
    }
    sweeps.push_back({std::move(box), analysis::effects({stmt}).accesses});
  }
  return sweeps;
}

Outcome<Skewing::Axis> skew_axis(const analysis::Dependences& dependences, const Symbol& time,
                                 const std::vector<BoxSweep>& sweeps, std::size_t axis) {
  Skewing::Axis result{.shifts = std::vector<std::int64_t>(sweeps.size())};
  std::optional<analysis::Conflict> unbounded;
  // How far sweep `late` must stay behind sweep `early`, after their shifts, if at all.
  const auto lag = [&](std::size_t early, std::size_t late, const Expr& relation) {
    const Expr behind =
        sweeps[early].box[axis].range.var - dependences.second(sweeps[late].box[axis].range.var);
    const auto reach =
        dependences.reach(sweeps[early].accesses, sweeps[late].accesses, relation, behind);
    if (reach.unbounded) unbounded = reach.unbounded;
    return reach.most ? *reach.most + result.shifts[early] - result.shifts[late] : 0;
  };
  const Expr later = dependences.second(time);
  for (std::size_t late = 0; late < sweeps.size() && !unbounded; ++late) {
    for (std::size_t early = 0; early < late; ++early) {
      result.shifts[late] += std::max<std::int64_t>(lag(early, late, equal(time, later)), 0);
    }
  }
  for (std::size_t late = 0; late < sweeps.size() && !unbounded; ++late) {
    for (std::size_t early = 0; early < sweeps.size(); ++early) {
      result.skew = std::max(result.skew, lag(early, late, less(time, later)));
    }
    const Range& range = sweeps[late].box[axis].range;
    const Expr begin = range.begin + result.shifts[late];
    const Expr end = range.end + result.shifts[late];
    result.begin = late == 0 ? begin : min(result.begin, begin);
    result.end = late == 0 ? end : max(result.end, end);
  }
  if (unbounded) {
    return refuse("loop {} cannot be tiled: {} at any distance along axis {}", time.name(),
                  *unbounded, axis);
  }
  return result;
}

Symbol define(Body& body, const std::string& name, const Expr& value) {
  Symbol symbol(name, Type::i64);
  body.emplace_back(Let{symbol, value});
  return symbol;
}

/// The tiles along one axis.
struct Tiles {
  Tiles(const Skewing::Axis& axis, const Expr& width, const Expr& depth, const std::string& name,
        Body& setup)
      : size(width),
        begin(define(setup, name + "_begin", axis.begin)),
        count(define(setup, name + "s",
                     max(ceil_div(axis.end - begin + axis.skew * (depth - 1), size), 1))),
        reach(define(setup, name + "_reach", ceil_div(axis.skew * depth, size))) {}

  Expr size;
  Expr begin;
  Expr count;
  Expr reach;  ///< How many tiles further on the band before must have come.
};

/// One step's sweeps, cut down to the tile with the given numbers.
Body clipped_sweeps(const For& steps, const Skewing& skewing, const std::vector<Tiles>& tiles,
                    const std::vector<Expr>& numbers, const Expr& steps_in) {
  Body body;
  std::vector<Expr> corner;
  for (std::size_t axis = 0; axis < tiles.size(); ++axis) {
    corner.emplace_back(define(
        body, "corner",
        tiles[axis].begin + numbers[axis] * tiles[axis].size - skewing.axes[axis].skew * steps_in));
  }
  for (std::size_t sweep = 0; sweep < steps.body.size(); ++sweep) {
    std::vector<For> loops = perfect_nest(*sweep_in(steps.body[sweep]));
    for (std::size_t axis = 0; axis < tiles.size(); ++axis) {
      const Expr first = corner[axis] - skewing.axes[axis].shifts[sweep];
      Range& range = loops[axis].range;
      range = {range.var, max(range.begin, first), min(range.end, first + tiles[axis].size)};
    }
    append(body, rewrite({steps.body[sweep]}, [&](const Stmt& stmt) {
             const bool is_sweep = stmt.as<For>() == sweep_in(steps.body[sweep]);
             return is_sweep ? nest(loops, loops.back().body) : Body{stmt};
           }));
  }
  return body;
}

}  // namespace

Outcome<Skewing> find_skewing(const Program& program, const Symbol& time_loop, std::size_t axes) {
  require(axes == 1 || axes == 2, "time tiles have one or two axes");
  if (std::ranges::count(program.body, find_declaration(program, time_loop)) == 0) {
    return refuse("loop {} is not a top-level loop", time_loop.name());
  }
  const auto sweeps = find_sweeps(find_loop(program, time_loop), axes);
  if (!sweeps) return sweeps.refusal();
  const analysis::Dependences dependences(program, find_declaration(program, time_loop));
  Skewing skewing{time_loop, {}};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const auto skewed = skew_axis(dependences, time_loop, *sweeps, axis);
    if (!skewed) return skewed.refusal();
    skewing.axes.push_back(*skewed);
  }
  return skewing;
}

Program tile_in_time(const Program& program, const Skewing& skewing, const TimeTileSizes& sizes) {
  const For steps = find_loop(program, skewing.time_loop);
  const Symbol& time = steps.range.var;
  Body setup;
  const Expr begin = define(setup, time.name() + "_begin", steps.range.begin);
  const Expr end = define(setup, time.name() + "_end", steps.range.end);
  const bool has_strips = skewing.axes.size() == 2;
  std::vector<Tiles> tiles{{skewing.axes[0], sizes.front, sizes.depth, "front", setup}};
  if (has_strips) tiles.emplace_back(skewing.axes[1], sizes.strip, sizes.depth, "strip", setup);
  const Expr strips = has_strips ? tiles[1].count : 1;

  const Symbol task("task", Type::i64);
  const Symbol front("front", Type::i64);
  Body task_body;
  const Expr band = define(task_body, "band", floor_div(task, strips));
  const Expr strip = define(task_body, "strip", task - band * strips);
  const Expr first = define(task_body, time.name() + "_first", begin + band * sizes.depth);
  const Expr strip_ahead = has_strips ? min(strip + tiles[1].reach, strips - 1) : 0;
  Body front_body{
      If{less(0, band), {Await{(band - 1) * strips + strip_ahead, front + tiles[0].reach + 1}}}};
  if (has_strips) front_body.emplace_back(If{less(0, strip), {Await{task - 1, front + 1}}});
  front_body.emplace_back(For{{time, first, min(first + sizes.depth, end)},
                              clipped_sweeps(steps, skewing, tiles, {front, strip}, time - first)});
  front_body.emplace_back(Signal{front + 1});
  task_body.emplace_back(For{{front, 0, tiles[0].count}, front_body});
  setup.emplace_back(
      For{{task, 0, ceil_div(end - begin, sizes.depth) * strips}, task_body, LoopKind::pipelined});
  return replace_loop(program, time, setup);
}

}  // namespace outboard::transform
