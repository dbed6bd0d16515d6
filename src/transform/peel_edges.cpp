#include "transform/peel_edges.hpp"

#include <algorithm>

#include "analysis/sums.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

/// What is at least zero when the comparison of indices holds.
std::optional<analysis::Sum> margin_of(const Expr& comparison) {
  const auto* applied = comparison.as<Op>();
  if (applied == nullptr || (applied->code != OpCode::lt && applied->code != OpCode::le) ||
      applied->operands[0].type() != Type::i64)
    return std::nullopt;
  const analysis::Sum margin = analysis::difference(applied->operands[1], applied->operands[0]);
  return plus(margin, applied->code == OpCode::lt ? -1 : 0, {.constant = 1});
}

/// The iterations in which the conditions that it is given all hold.
class Middle {
 public:
  Middle(const Program& program, const For& loop)
      : var_(loop.range.var), inside_(declared_in({loop})) {
    for (const auto& [symbol, buffer] : all_buffers(program))
      sizes_.insert(buffer.shape.begin(), buffer.shape.end());
  }

  [[nodiscard]] bool is_fixed(const Expr& expr) const {
    return !expr.node().reads_memory && !mentions(expr, inside_);
  }

  void narrow(const Expr& condition) {
    if (const auto* both = condition.operands_of(OpCode::logical_and)) {
      for (const Expr& side : *both) narrow(side);
      return;
    }
    const auto margin = margin_of(condition);
    if (!margin || std::abs(margin->coefficient(var_)) != 1 || !is_fixed(rest_of(*margin)) ||
        may_overflow(*margin) || follows(*margin))
      return;
    std::erase_if(margins_, [&](const analysis::Sum& weaker) { return implies(*margin, weaker); });
    margins_.push_back(*margin);
  }

  [[nodiscard]] bool is_narrowed() const { return !margins_.empty(); }

  [[nodiscard]] Range within(Range range) const {
    const Expr end = range.end;
    for (const analysis::Sum& margin : margins_) {
      if (margin.coefficient(var_) > 0) range.begin = min(max(range.begin, -rest_of(margin)), end);
    }
    for (const analysis::Sum& margin : margins_) {
      if (margin.coefficient(var_) < 0)
        range.end = max(min(range.end, rest_of(margin) + 1), range.begin);
    }
    return range;
  }

  /// Without the tests and clamps that are settled there.
  [[nodiscard]] Expr settled(const Expr& expr) const {
    return rewrite(expr, [&](const Expr& node) {
      const auto* applied = node.as<Op>();
      if (applied == nullptr) return node;
      const auto& [code, in] = *applied;
      if (const auto margin = margin_of(node)) return follows(*margin) ? boolean(true) : node;
      if (code == OpCode::logical_and || code == OpCode::select) return tidy(code, in);
      if ((code != OpCode::min && code != OpCode::max) || node.type() != Type::i64) return node;
      for (const int low : {0, 1}) {
        if (follows(analysis::difference(in[1 - low], in[low])))
          return in[code == OpCode::min ? low : 1 - low];
      }
      return node;
    });
  }

 private:
  static bool implies(const analysis::Sum& known, const analysis::Sum& wanted) {
    const analysis::Sum slack = plus(wanted, -1, known);
    return slack.terms.empty() && slack.constant >= 0;
  }

  /// Only sizes are known to be far from the limits of their type.
  [[nodiscard]] bool may_overflow(const analysis::Sum& margin) const {
    return std::ranges::any_of(margin.terms, [&](const auto& term) {
      return std::abs(term.second) != 1 ||
             (term.first != Expr(var_) && !sizes_.contains(term.first));
    });
  }

  [[nodiscard]] bool follows(const analysis::Sum& wanted) const {
    return std::ranges::any_of(margins_, [&](const auto& known) { return implies(known, wanted); });
  }

  [[nodiscard]] Expr rest_of(const analysis::Sum& margin) const {
    return to_index(plus(margin, -margin.coefficient(var_), analysis::to_sum(var_)));
  }

  Symbol var_;
  SymbolSet inside_;
  std::unordered_set<Expr> sizes_;
  std::vector<analysis::Sum> margins_;
};

}  // namespace

bool is_edge_load(const Expr& expr) {
  const auto* parts = expr.operands_of(OpCode::select);
  if (parts == nullptr || (*parts)[1].as<Load>() == nullptr || (*parts)[2].as<Const>() == nullptr)
    return false;
  return std::ranges::any_of((*parts)[1].as<Load>()->indices, [](const Expr& index) {
    return index.operands_of(OpCode::min) != nullptr || index.operands_of(OpCode::max) != nullptr;
  });
}

Outcome<PeeledEdges> peel_edges(const Program& program, const Symbol& loop) {
  const For whole = find_loop(program, loop);
  Middle middle(program, whole);
  if (whole.step != 1 || holds_any<For, While>(whole.body) ||
      (whole.kind != LoopKind::serial && whole.kind != LoopKind::parallel) ||
      !middle.is_fixed(whole.range.begin) || !middle.is_fixed(whole.range.end))
    return refuse("loop {} must be innermost and unscheduled, with plain bounds", loop.name());
  for_each_stmt(whole.body, [&](const Stmt& stmt) {
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (is_edge_load(node)) middle.narrow(children(node)[0]);
    });
  });
  if (!middle.is_narrowed()) return refuse("no load of loop {} leaves its row", loop.name());

  const Range inner = middle.within(whole.range);
  PeeledEdges peeled;
  Body loops;
  const auto add_rim = [&](const Expr& from, const Expr& to) {
    if (from == to) return;
    append(loops, duplicate({For{{loop, from, to}, whole.body, whole.kind}}));
    peeled.rims.push_back(loops.back().as<For>()->range.var);
  };
  add_rim(whole.range.begin, inner.begin);
  const Body plain = map_expressions(whole.body, [&](const Expr& e) { return middle.settled(e); });
  loops.emplace_back(For{inner, plain, whole.kind});
  add_rim(inner.end, whole.range.end);
  peeled.program = replace_loop(program, loop, loops);
  return peeled;
}

}  // namespace outboard::transform
