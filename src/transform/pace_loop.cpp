#include "transform/pace_loop.hpp"

#include <algorithm>
#include <utility>

#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {

using namespace ir;

Outcome<Program> pace_loop(const Program& program, const Symbol& loop, const TileShape& shape,
                           const PaceVariables& answer) {
  For stretch = find_loop(program, loop);
  if (stretch.kind != LoopKind::serial || stretch.step != 1 ||
      std::ranges::count(program.body, find_declaration(program, loop)) == 0) {
    return refuse("loop {} is not a top-level serial loop with a step of 1", loop.name());
  }
  const Symbol begin(loop.name() + "_begin", Type::i64);
  const Symbol end(loop.name() + "_end", Type::i64);
  const Symbol from(loop.name() + "_from", Type::i64);
  const Symbol to(loop.name() + "_to", Type::i64);
  const Symbol clock("clock", Type::i64);
  const Symbol pace("pace", Type::i64);
  const Range whole = std::exchange(stretch.range, {loop, from, to});
  const Body body{
      Let{from, load(clock, {})},
      Call{Routine::pace,
           {pace},
           {from - begin, end - begin, shape.tiled_axes, shape.front_extent, shape.strip_extent,
            shape.row_extent, shape.front_skew, shape.strip_skew, shape.point_bytes}},
      Let{to, from + min(load(pace, {0}), end - from)},
      Let{answer.depth, load(pace, {1})},
      Let{answer.front, load(pace, {2})},
      Let{answer.strip, load(pace, {3})},
      Let{answer.block, load(pace, {4})},
      stretch,
      Store{clock, {}, to}};
  return replace_loop(
      program, loop,
      {Let{begin, whole.begin}, Let{end, whole.end}, Alloc{{pace, {5}}}, Alloc{{clock, {}}},
       Store{clock, {}, begin}, While{less(load(clock, {}), end), body}});
}

}  // namespace outboard::transform
