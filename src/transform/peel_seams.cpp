#include "transform/peel_seams.hpp"

#include <algorithm>

#include "analysis/sums.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

Body peeled(const For& loop) {
  const auto& [var, begin, end] = loop.range;
  SymbolSet inside = declared_in(loop.body);
  inside.insert(var);
  const auto is_fixed = [&](const Expr& e) {
    return !e.node().reads_memory && !mentions(e, inside);
  };
  Expr first = begin;
  Expr last = end;
  Substitution usual;
  Expr wraps = boolean(false);
  const auto look_at = [&](const Expr& node) {
    if (!is_seam(node)) return;
    const std::vector<Expr> parts = children(node);
    const std::vector<Expr> sides = children(parts[0]);
    // The index wraps around where this is positive.
    const analysis::Sum excess = analysis::difference(sides[1], sides[0]);
    const std::int64_t slope = excess.coefficient(var);
    const Expr rest = to_index(plus(excess, -slope, analysis::to_sum(var)));
    if (std::abs(slope) != 1 || !is_fixed(rest) ||
        !is_fixed(substitute(parts[0], {{var, begin}})) ||
        !is_fixed(to_index(analysis::difference(parts[1], parts[2])))) {
      return;
    }
    if (slope < 0) first = max(first, rest);
    if (slope > 0) last = min(last, 1 - rest);
    if (usual.emplace(parts[0], boolean(false)).second) wraps = wraps || parts[0];
  };
  for_each_stmt(loop.body, [&](const Stmt& stmt) { for_each_node(expressions(stmt), look_at); });
  if (usual.empty() || !is_fixed(begin) || !is_fixed(end)) return {loop};

  first = min(first, end);
  last = max(last, first);
  // A bound that has overflowed would put such iterations at an end of the rest.
  last = select(substitute(wraps, {{var, first}}) || substitute(wraps, {{var, last - 1}}), first,
                last);
  const auto rim = [&](const Expr& from, const Expr& to) {
    return duplicate({For{{var, from, to}, loop.body}})[0];
  };
  return {rim(begin, first), For{{var, first, last}, substitute(loop.body, usual), loop.kind},
          rim(last, end)};
}

}  // namespace

bool is_seam(const Expr& index) {
  const auto* parts = index.operands_of(OpCode::select);
  if (parts == nullptr || index.type() != Type::i64 || index.node().reads_memory) return false;
  const auto* sides = (*parts)[0].operands_of(OpCode::lt);
  return sides != nullptr && (*sides)[0].type() == Type::i64 &&
         (*parts)[1].as<Const>() == nullptr && (*parts)[2].as<Const>() == nullptr;
}

Program peel_seams(Program program) {
  program.body = rewrite(program.body, [](const Stmt& stmt) -> Body {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || loop->step != 1 || holds_any<For, While>(loop->body)) return {stmt};
    if (loop->kind != LoopKind::serial && loop->kind != LoopKind::parallel) return {stmt};
    const Body loops = peeled(*loop);
    return loops.size() > 1 ? loops : Body{stmt};
  });
  return program;
}

}  // namespace outboard::transform
