#include "compile/boxes.hpp"

#include <algorithm>

#include "analysis/patterns.hpp"
#include "analysis/sums.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/symbols.hpp"

namespace outboard::compile {

using namespace ir;

Expr points_in(std::span<const For> loops) {
  Expr points = 1;
  for (const For& loop : loops) points = points * max(loop.range.end - loop.range.begin, 1);
  return points;
}

bool is_innermost(const For& loop) { return all_loops(loop.body).empty(); }

std::optional<std::int64_t> most_iterations(const For& loop) {
  const Expr length = to_index(analysis::to_sum(loop.range.end - loop.range.begin));
  const auto* bounds = length.operands_of(OpCode::min);
  return (bounds != nullptr ? bounds->back() : length).as_integer();
}

bool commute(const Body& first, const Body& second) {
  const SymbolSet used_later = symbols_in(second);
  return !intersects(buffers_written_in(first), used_later) &&
         !intersects(declared_in(first), used_later) &&
         !intersects(buffers_written_in(second), symbols_in(first));
}

std::vector<Box> outermost_boxes(const Body& body, bool within_threads) {
  std::vector<Box> found;
  for (const Stmt& stmt : body) {
    const auto* loop = stmt.as<For>();
    const LoopKind kind = loop != nullptr ? loop->kind : LoopKind::serial;
    if (kind == LoopKind::parallel) {
      // Only the first loop's bounds may be loaded, and then it is a box of its own.
      const Box box = parallel_box(*loop);
      found.push_back(box.empty() ? Box{*loop} : box);
    } else if (within_threads || (kind != LoopKind::threaded && kind != LoopKind::pipelined)) {
      for (const Body* inner : bodies(stmt)) {
        for (const Box& box : outermost_boxes(*inner, within_threads)) found.push_back(box);
      }
    }
  }
  return found;
}

bool only_accumulates(const For& loop) {
  const SymbolSet locals = declared_in({loop});
  const SymbolSet totals = analysis::accumulated(loop.body, locals);
  return loop.kind == LoopKind::serial && !totals.empty() &&
         keep_to_themselves(analysis::effects(loop.body).accesses, loop.range.var, locals, totals);
}

bool may_accumulate(const For& loop) {
  bool found = false;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    found |= stmt.as<Store>() != nullptr && stmt.as<Store>()->accumulate;
  });
  return found && loop.kind == LoopKind::serial && loop.step == 1;
}

}  // namespace outboard::compile
