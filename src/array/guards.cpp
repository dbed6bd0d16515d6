#include "array/guards.hpp"

#include <algorithm>
#include <ranges>

#include "ir/build.hpp"
#include "ir/ops.hpp"

namespace outboard::array {

using namespace ir;
using analysis::Sum;

Expr Guards::add_parameter(const Symbol& symbol, const ir::Value& example, bool is_size) {
  parameters_.push_back(symbol);
  examples_.emplace(symbol, example);
  if (is_size) sizes_.insert(symbol);
  return symbol;
}

std::optional<ir::Value> Guards::example(const Expr& expr) {
  if (const auto* number = expr.as<Const>()) return number->value;
  if (const auto found = examples_.find(expr); found != examples_.end()) return found->second;
  const auto* applied = expr.as<Op>();
  if (applied == nullptr || expr.node().reads_memory) return std::nullopt;
  std::vector<ir::Value> values;
  for (const Expr& operand : applied->operands) {
    const auto value = example(operand);
    if (!value) return examples_[expr] = std::nullopt;
    values.push_back(*value);
  }
  return examples_[expr] = info(applied->code).evaluate(values, expr.type());
}

void Guards::assume(const Expr& condition) {
  if (condition.as<Op>() != nullptr && assumed_.insert(condition).second) {
    conditions_.push_back(condition);
  } else if (condition.as<Var>() != nullptr) {
    assume(op(OpCode::logical_and, {condition, condition}));
  }
}

void Guards::assume_not_negative(const Sum& sum) {
  if (sum.terms.empty()) return;
  for (Sum& other : not_negative_) {
    if (other.terms.size() != sum.terms.size() || !plus(other, -1, sum).terms.empty()) continue;
    other.constant = std::min(other.constant, sum.constant);
    return;
  }
  not_negative_.push_back(sum);
}

std::vector<Expr> Guards::conditions() const {
  std::vector<Expr> all = conditions_;
  for (const Sum& sum : not_negative_)
    all.push_back(at_most(-sum.constant, to_index(Sum{sum.terms})));
  return all;
}

Substitution Guards::redundant() const {
  Substitution given;
  for (const Expr& condition : conditions_) {
    const auto* sides = condition.operands_of(OpCode::eq);
    if (sides == nullptr || sides->front().type() != Type::i64) continue;
    const Sum zero = analysis::to_sum(substitute((*sides)[0] - (*sides)[1], given));
    for (const Symbol& parameter : std::views::reverse(parameters_)) {
      const std::int64_t sign = zero.coefficient(parameter);
      if (sign != 1 && sign != -1) continue;
      const Expr value = to_index(plus(analysis::to_sum(parameter), -sign, zero));
      if (mentions(value, {parameter})) continue;
      for (auto& [other, old] : given) old = substitute(old, {{parameter, value}});
      given.emplace(parameter, value);
      break;
    }
  }
  return given;
}

}  // namespace outboard::array
