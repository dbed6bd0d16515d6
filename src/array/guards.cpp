#include "array/guards.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "ir/build.hpp"
#include "ir/ops.hpp"

namespace outboard::array {

using namespace ir;
using analysis::Sum;

Expr Guards::add_parameter(const Symbol& symbol, const Value& example, bool is_size) {
  parameters_.push_back(symbol);
  examples_.emplace(symbol, example);
  if (is_size) sizes_.insert(symbol);
  return symbol;
}

std::optional<Value> Guards::example(const Expr& expr) {
  if (const auto* number = expr.as<Const>()) return number->value;
  if (const auto found = examples_.find(expr); found != examples_.end()) return found->second;
  const auto* applied = expr.as<Op>();
  if (applied == nullptr || expr.node().reads_memory) return std::nullopt;
  std::vector<Value> values;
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

Predicate::Predicate(std::span<const Symbol> scalars, std::span<const Expr> conditions) {
  std::unordered_map<Expr, std::size_t> places;
  for (const Symbol& scalar : scalars) places.emplace(scalar, places.size());
  for_each_node(conditions, [&](const Expr& node) {
    if (node.as<Const>() == nullptr) return;
    places.emplace(node, places.size());
    constants_.push_back(node.as<Const>()->value);
  });
  for_each_node(conditions, [&](const Expr& node) {
    const auto* applied = node.as<Op>();
    if (applied == nullptr) return;
    Step step{applied->code, node.type(), {}, std::ranges::count(conditions, node) > 0};
    for (const Expr& operand : applied->operands) step.operands.push_back(places.at(operand));
    places.emplace(node, places.size());
    steps_.push_back(std::move(step));
  });
}

bool Predicate::operator()(std::vector<Value>& scalars) const {
  const std::size_t count = scalars.size();
  scalars.insert(scalars.end(), constants_.begin(), constants_.end());
  const bool all_hold = std::ranges::all_of(steps_, [&](const Step& step) {
    std::array<Value, 3> in;
    for (std::size_t i = 0; i < step.operands.size(); ++i) in.at(i) = scalars[step.operands[i]];
    const auto value = info(step.code).evaluate({in.data(), step.operands.size()}, step.type);
    if (value) scalars.push_back(*value);
    return value && (!step.must_hold || value->integer != 0);
  });
  scalars.resize(count);
  return all_hold;
}

}  // namespace outboard::array
