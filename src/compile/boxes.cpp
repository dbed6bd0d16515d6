#include "compile/boxes.hpp"

#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/traverse.hpp"

namespace outboard::compile {

using namespace ir;

Expr points_in(std::span<const For> loops) {
  Expr points = 1;
  for (const For& loop : loops) points = points * max(loop.range.end - loop.range.begin, 1);
  return points;
}

bool is_innermost(const For& loop) { return all_loops(loop.body).empty(); }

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

std::vector<Box> innermost_boxes(const Body& body) {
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

}  // namespace outboard::compile
