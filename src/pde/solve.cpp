#include <unordered_map>

#include "ir/build.hpp"
#include "pde/evaluate.hpp"
#include "pde/linear.hpp"
#include "pde/placement.hpp"
#include "support/error.hpp"

namespace outboard::pde {
namespace {

using namespace detail;
using ir::OpCode;

/// `slope * target + rest`.
struct Terms {
  Expr slope;
  Expr rest;
};

bool is_zero(const Expr& formula) { return formula.number() == 0; }

/// An operation that is linear in each of its terms, without the zeros and ones.
Expr tidied(OpCode code, const std::vector<Expr>& in) {
  const Expr& a = in.front();
  const Expr& b = in.back();
  const bool sums = code == OpCode::add || code == OpCode::sub;
  if (sums && is_zero(b)) return a;
  if (sums && is_zero(a)) return code == OpCode::add ? b : -b;
  if (code != OpCode::select && is_zero(a)) return a;
  if (code == OpCode::mul && (is_zero(b) || a.number() == 1)) return b;
  if ((code == OpCode::mul || code == OpCode::div) && b.number() == 1) return a;
  return operation(code, in);
}

/// Takes the target out of a formula. As in Devito, derivatives in time and those that reach the
/// target are written out, and the others are kept whole. That decides what `subs` can replace.
class Solver {
 public:
  Solver(const Expr& expression, const Expr& target, const Location& where)
      : target_(target),
        where_(where),
        site_(site_of(*as<detail::Element>(target))),
        evaluation_(target + expression, where),
        unknown_(evaluation_.lowered(target, site_)) {}

  Expr solution(const Expr& expression) {
    if (!involves_target(line_of(expression))) {
      fail(Error::Kind::value, where_, "solve: the expression does not involve {}.", target_.str());
    }
    const auto [slope, rest] = terms_of(expression);
    return tidied(OpCode::div, {tidied(OpCode::neg, {rest}), slope});
  }

 private:
  static bool involves_target(const Line& line) { return line.slope != ir::real(0, ir::Type::f64); }

  Line line_of(const Expr& part) {
    if (const auto line = split_linear(evaluation_.lowered(part, site_), unknown_)) return *line;
    fail(
        Error::Kind::value, where_,
        "solve: the expression is not linear in {}.\nTake the non-linear terms at an earlier step.",
        target_.str());
  }

  Terms terms_of(const Expr& part) {
    const Node* node = &node_of(part);
    if (const auto found = done_.find(node); found != done_.end()) return found->second.second;
    const Terms terms = new_terms(part);
    done_.emplace(node, std::pair(part, terms));
    return terms;
  }

  Terms new_terms(const Expr& part) {
    if (node_of(part).operands.empty()) return {0, part};
    if (const auto levels = by_levels(part, where_)) return terms_of(*levels);
    if (const auto* applied = as<Operation>(part)) {
      if (const auto terms = of_operation(applied->code, part)) return *terms;
    }
    const Line line = line_of(part);
    if (!involves_target(line)) return {0, part};
    return {evaluation_.lifted(line.slope), evaluation_.lifted(line.intercept)};
  }

  std::optional<Terms> of_operation(OpCode code, const Expr& part) {
    const bool sums = code == OpCode::add || code == OpCode::sub || code == OpCode::neg;
    std::vector<Expr> slopes;
    std::vector<Expr> rests;
    int involved = 0;
    for (const Expr& operand : node_of(part).operands) {
      const auto [slope, rest] = terms_of(operand);
      const bool is_term = sums || !is_zero(slope) || (code == OpCode::select && !rests.empty());
      involved += is_zero(slope) ? 0 : 1;
      slopes.push_back(is_term ? slope : rest);
      rests.push_back(rest);
    }
    if (involved == 0) return Terms{0, with_operands(part, rests)};
    const bool scales = (code == OpCode::mul || code == OpCode::div) && involved == 1;
    if (!sums && !scales && code != OpCode::select) return std::nullopt;
    return Terms{tidied(code, slopes), tidied(code, rests)};
  }

  const Expr& target_;
  const Location& where_;
  Site site_;
  Evaluation evaluation_;
  ir::Expr unknown_;
  /// Each part is kept alive, so that no other takes its address.
  std::unordered_map<const Node*, std::pair<Expr, Terms>> done_;
};

}  // namespace

Expr solve(const Expr& expression, const Expr& target, const Location& where) {
  require_element(target, "the target of solve", where);
  return make(Solution{*as<detail::Element>(target)},
              {Solver(expression, target, where).solution(expression)});
}

}  // namespace outboard::pde
