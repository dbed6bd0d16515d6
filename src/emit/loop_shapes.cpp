#include "emit/loop_shapes.hpp"

#include <algorithm>

#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/vector_loop.hpp"

namespace outboard::emit {

using namespace ir;

std::vector<For> threaded_together(const For& loop) {
  std::vector<For> loops;
  SymbolSet outer;
  const auto fixed = [&](const Expr& e) { return !e.node().reads_memory && !mentions(e, outer); };
  for (const For& next : perfect_nest(loop)) {
    if (next.kind != LoopKind::threaded) break;
    if (!loops.empty() && !(fixed(next.range.begin) && fixed(next.range.end))) break;
    outer.insert(next.range.var);
    loops.push_back(next);
  }
  return loops;
}

bool is_uneven(const std::vector<For>& nest) {
  const Body& body = nest.back().body;
  const SymbolSet changing = declared_in({nest.front()});
  bool uneven = holds<While, If>(body);
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) {
      uneven |= mentions(loop->range.end - loop->range.begin, changing);
    }
  });
  return uneven;
}

bool may_run_long(const For& loop) {
  if (holds<For, While, Call>(loop.body)) return true;
  const auto length = (loop.range.end - loop.range.begin).as_integer();
  if (length && *length < 1'000'000) return false;
  const Variation variation(loop);
  const auto steps = [&](const std::vector<Expr>& indices) {
    return std::ranges::any_of(
        indices, [&](const Expr& index) { return variation.slope(index).value_or(0) != Expr(0); });
  };
  bool bounded = false;
  for (const Stmt& stmt : loop.body) {
    if (const auto* store = stmt.as<Store>()) bounded |= steps(store->indices);
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (const auto* read = node.as<Load>()) bounded |= steps(read->indices);
    });
  }
  return !bounded;
}

}  // namespace outboard::emit
