#include "analysis/constraints.hpp"

#include <ranges>
#include <utility>

#include "ir/traverse.hpp"

namespace outboard::analysis {

using namespace ir;

namespace {

const Linear one{{-1, 1}};

}  // namespace

void Constraints::add_question(std::span<const Expr> facts) {
  for (const Expr& fact : facts) add(fact);
}

void Constraints::add_context(std::span<const Expr> facts) {
  alternatives_ = 0;
  // Backwards, each variable is met in its uses before its definition or its range.
  for (const Expr& fact : std::views::reverse(facts)) {
    const auto* sides = fact.operands_of(OpCode::eq);
    const bool defines = sides != nullptr && sides->front().as<Var>() != nullptr;
    bool bears = false;
    for_each_node(defines ? sides->front() : fact, [&](const Expr& node) {
      bears |= node.as<Var>() != nullptr && variables_.contains(node.as<Var>()->symbol);
    });
    if (bears) add(fact);
  }
}

int Constraints::name(const Expr& index) {
  const Linear unknown = fresh();
  all_.zero.push_back(plus(linear(index), -1, unknown));
  return unknown.begin()->first;
}

void Constraints::add(const Expr& fact) {
  // Memory may change between one fact and the next.
  std::erase_if(known_, [](const auto& entry) { return entry.first.node().reads_memory; });
  impose(fact, true, all_);
}

void Constraints::impose(const Expr& fact, bool holds, Conjunction& into) {
  if (fact.as_integer() == (holds ? 0 : 1)) into.zero.push_back(one);
  const auto* applied = fact.as<Op>();
  if (applied == nullptr || conditions_-- <= 0) return;
  const auto& [code, in] = *applied;
  if (code == OpCode::logical_not) {
    impose(in[0], !holds, into);
  } else if (code == (holds ? OpCode::logical_and : OpCode::logical_or)) {
    for (const Expr& side : in) impose(side, holds, into);
  } else if (code == OpCode::logical_and || code == OpCode::logical_or) {
    if (!afford_alternatives()) return;
    std::vector<Conjunction> sides(2);
    for (const int side : {0, 1}) impose(in[side], holds, sides[side]);
    into.one_of.push_back(std::move(sides));
  } else if (in.size() == 2 && in[0].type() == Type::i64) {
    const Linear first = linear(in[0]);
    compare(code, first, linear(in[1]), holds, into);
  }
}

void Constraints::compare(OpCode code, const Linear& a, const Linear& b, bool holds,
                          Conjunction& into) {
  const auto above = [&](const Linear& high, const Linear& low, bool strictly) {
    return plus(plus(high, -1, low), strictly ? -1 : 0, one);
  };
  if (code == OpCode::lt || code == OpCode::le) {
    into.not_negative.push_back(holds ? above(b, a, code == OpCode::lt)
                                      : above(a, b, code == OpCode::le));
  } else if ((code == OpCode::eq) == holds) {
    into.zero.push_back(above(a, b, false));
  } else if (afford_alternatives()) {
    into.one_of.push_back(
        {{.not_negative = {above(a, b, true)}}, {.not_negative = {above(b, a, true)}}});
  }
}

/// `sum + factor * term`, or an unknown if a coefficient overflows.
Linear Constraints::plus(Linear sum, std::int64_t factor, const Linear& term) {
  for (const auto& [unknown, coefficient] : term) {
    std::int64_t& total = sum[unknown];
    std::int64_t product = 0;
    if (__builtin_mul_overflow(factor, coefficient, &product) ||
        __builtin_add_overflow(total, product, &total)) {
      return fresh();
    }
  }
  return sum;
}

Linear Constraints::linear(const Expr& index) {
  if (const auto found = known_.find(index); found != known_.end()) return found->second;
  Linear result = translate(index);
  return known_[index] = std::move(result);
}

Linear Constraints::translate(const Expr& index) {
  if (const auto value = index.as_integer()) return {{-1, *value}};
  if (const auto* var = index.as<Var>()) variables_[var->symbol] = unknowns_;
  const auto* applied = index.as<Op>();
  // Deeper nesting can give the solver numbers of hundreds of digits.
  constexpr int most_depth = 24;
  if (applied == nullptr || index.node().depth > most_depth) return fresh();
  const auto& [code, in] = *applied;
  switch (code) {
    case OpCode::neg: return plus({}, -1, linear(in[0]));
    case OpCode::add:
    case OpCode::sub: {
      Linear first = linear(in[0]);
      return plus(std::move(first), code == OpCode::add ? 1 : -1, linear(in[1]));
    }
    case OpCode::mul:
      if (const auto factor = in[0].as_integer()) return plus({}, *factor, linear(in[1]));
      if (const auto factor = in[1].as_integer()) return plus({}, *factor, linear(in[0]));
      return fresh();
    case OpCode::floor_div:
    case OpCode::floor_mod: return divide(code, in[0], in[1]);
    case OpCode::min:
    case OpCode::max: return extreme(code == OpCode::min ? -1 : 1, in[0], in[1]);
    case OpCode::abs: return extreme(1, in[0], op(OpCode::neg, {in[0]}));
    case OpCode::select: return choice(in[0], in[1], in[2]);
    default: return fresh();
  }
}

Linear Constraints::divide(OpCode code, const Expr& dividend, const Expr& divisor) {
  const std::int64_t by = divisor.as_integer().value_or(0);
  if (by <= 0) return fresh();
  const Linear quotient = fresh();
  const Linear remainder = plus(linear(dividend), -by, quotient);
  all_.not_negative.push_back(remainder);
  all_.not_negative.push_back(plus({{-1, by - 1}}, -1, remainder));
  return code == OpCode::floor_div ? quotient : remainder;
}

/// The greater of two if the sign is 1, and the lesser if it is -1.
Linear Constraints::extreme(std::int64_t sign, const Expr& first, const Expr& second) {
  Linear result = fresh();
  std::vector<Conjunction> attained;
  for (const Expr& side : {first, second}) {
    const Linear margin = plus({}, sign, plus(result, -1, linear(side)));
    all_.not_negative.push_back(margin);
    attained.push_back({.zero = {margin}});
  }
  if (afford_alternatives()) all_.one_of.push_back(std::move(attained));
  return result;
}

Linear Constraints::choice(const Expr& test, const Expr& first, const Expr& second) {
  Linear result = fresh();
  if (!afford_alternatives()) return result;
  std::vector<Conjunction> cases;
  for (const bool holds : {true, false}) {
    impose(test, holds, cases.emplace_back());
    cases.back().zero.push_back(plus(result, -1, linear(holds ? first : second)));
  }
  all_.one_of.push_back(std::move(cases));
  return result;
}

}  // namespace outboard::analysis
