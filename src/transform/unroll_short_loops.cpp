#include "transform/unroll_short_loops.hpp"

#include "ir/build.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

Program unroll_short_loops(Program program, std::int64_t most) {
  const auto length_of = [&](const Range& range) {
    const std::int64_t length = (range.end - range.begin).as_integer().value_or(0);
    return length <= most && !range.begin.node().reads_memory ? length : 0;
  };
  const ExprFunction unroll_reduction = [&](const Expr& node) {
    const auto* reduction = node.as<Reduce>();
    if (reduction == nullptr || length_of(reduction->range) < 1 || node.node().tree_size > 400)
      return node;
    const auto& [code, range, value] = *reduction;
    Expr total = substitute(value, {{range.var, range.begin}});
    for (std::int64_t i = 1; i < length_of(range); ++i)
      total = op(code, {total, substitute(value, {{range.var, range.begin + i}})});
    return total;
  };
  program.body = rewrite(program.body, [&](const Stmt& old) -> Body {
    const Stmt stmt =
        map_expressions(old, [&](const Expr& root) { return rewrite(root, unroll_reduction); });
    Body copies;
    if (const auto* loop = stmt.as<For>()) {
      const bool is_small = loop->body.size() <= 12 && !holds_any<For>(loop->body) &&
                            !holds_any<While>(loop->body) && !holds_any<Map>(loop->body) &&
                            !holds_any<Call>(loop->body);
      if (loop->kind != LoopKind::serial || loop->step != 1 || !is_small ||
          length_of(loop->range) < 1)
        return {stmt};
      for (std::int64_t i = 0; i < length_of(loop->range); ++i)
        append(copies,
               duplicate(substitute(loop->body, {{loop->range.var, loop->range.begin + i}})));
      return copies;
    }
    if (stmt.as<Map>() == nullptr || stmt.as<Map>()->ranges.size() < 2) return {stmt};
    Map map = *stmt.as<Map>();
    const Range last = map.ranges.back();
    if (length_of(last) < 1 || map.stores.size() > 2) return {stmt};
    const Body stores(map.stores.begin(), map.stores.end());
    map.ranges.pop_back();
    map.stores.clear();
    for (std::int64_t i = 0; i < length_of(last); ++i) {
      for (const Stmt& store : substitute(stores, {{last.var, last.begin + i}}))
        map.stores.push_back(*store.as<Store>());
    }
    return {map};
  });
  return program;
}

}  // namespace outboard::transform
