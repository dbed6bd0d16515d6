#include "array/prover.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "ir/build.hpp"

namespace outboard::array {

using namespace ir;
using analysis::Sum;
using analysis::to_sum;

struct Prover::Search {
  bool may_guard;
  int steps_left = 200;
  std::vector<std::size_t> used_facts{};
  std::vector<Sum> needed{};      ///< Guards of the proof so far.
  std::optional<Sum> obstacle{};  ///< The first question that this call's arguments denied.
};

namespace {

/// `b - a`, less 1 if the comparison is strict.
Sum margin(const Expr& a, const Expr& b, bool strictly) {
  return plus(plus(to_sum(b), -1, to_sum(a)), strictly ? -1 : 0, {.constant = 1});
}

Sum with_part_as(const Sum& sum, const Expr& part, const Expr& value) {
  return plus(sum, sum.coefficient(part), plus(to_sum(value), -1, {{{part, 1}}}));
}

/// Whether it cannot wrap around. A constant that is too large for a `Sum` is one of its terms.
bool is_modest(const Sum& sum) {
  return std::abs(sum.constant) < (1LL << 44) && std::ranges::all_of(
                                                     sum.terms,
                                                     [](auto& term) {
                                                       return std::abs(term.second) <= 1 << 16 &&
                                                              !term.first.as_integer();
                                                     });
}

Expr as_real(double value) { return constant(ir::Value::of_real(value, Type::f64)); }

}  // namespace

void Prover::add_fact(const Expr& condition, bool is_true) {
  const auto* applied = condition.as<Op>();
  if (applied == nullptr || condition.node().reads_memory || condition.node().tree_size > 200)
    return;
  const auto& [code, in] = *applied;
  if (code == OpCode::logical_not) {
    add_fact(in[0], !is_true);
  } else if (code == (is_true ? OpCode::logical_and : OpCode::logical_or)) {
    for (const Expr& side : in) add_fact(side, is_true);
  } else if (in[0].type() != Type::i64) {
    return;
  } else if (code == OpCode::lt || code == OpCode::le) {
    facts_.push_back(is_true ? margin(in[0], in[1], code == OpCode::lt)
                             : margin(in[1], in[0], code == OpCode::le));
  } else if (code == (is_true ? OpCode::eq : OpCode::ne)) {
    facts_.insert(facts_.end(), {margin(in[0], in[1], false), margin(in[1], in[0], false)});
  } else if (code == OpCode::eq || code == OpCode::ne) {
    for (const int low : {0, 1}) {
      if (proves(at_most(in[low], in[1 - low]), false)) add_fact(less(in[low], in[1 - low]));
    }
  }
}

void Prover::add_range(const Range& range) {
  rank(range.var);
  ranges_.emplace(range.var, range);
  add_fact(at_most(range.begin, range.var) && less(range.var, range.end));
}

bool Prover::proves(const Expr& condition, bool may_guard, bool is_true) {
  if (const auto value = condition.as_integer()) return (*value != 0) == is_true;
  const auto* applied = condition.node().tree_size <= 400 ? condition.as<Op>() : nullptr;
  const auto code = applied != nullptr ? applied->code : OpCode::cast;
  const auto side = [&](int i) { return proves(applied->operands[i], may_guard, is_true); };
  if (code == OpCode::logical_not) return proves(applied->operands[0], may_guard, !is_true);
  if (code == (is_true ? OpCode::logical_and : OpCode::logical_or)) return side(0) && side(1);

  const bool on_indices = applied != nullptr && applied->operands[0].type() == Type::i64;
  const bool is_equation = on_indices && (code == OpCode::eq || code == OpCode::ne);
  const auto below = [&](int low, bool strictly, bool guarded) {
    return proves_not_negative(margin(applied->operands[low], applied->operands[1 - low], strictly),
                               guarded);
  };
  const auto by_order = [&](bool guarded) {
    return (code == OpCode::eq) == is_true ? below(0, false, guarded) && below(1, false, guarded)
                                           : below(0, true, guarded) || below(1, true, guarded);
  };
  if (on_indices && (code == OpCode::lt || code == OpCode::le) &&
      is_modest(margin(applied->operands[0], applied->operands[1], false)))
    return below(is_true ? 0 : 1, (code == OpCode::lt) == is_true, may_guard);
  if (is_equation && by_order(false)) return true;

  const Expr question =
      is_equation
          ? tidy(code, {to_index(margin(applied->operands[1], applied->operands[0], false)), 0})
          : condition;
  if (const auto value = guards_->example(question); value && may_guard) {
    guards_->assume(value->integer != 0 ? question : !question);
    return (value->integer != 0) == is_true;
  }
  if (code == OpCode::logical_and || code == OpCode::logical_or) return side(0) || side(1);
  return is_equation && may_guard && code != (is_true ? OpCode::eq : OpCode::ne) && by_order(true);
}

bool Prover::proves_not_negative(const Sum& sum, bool may_guard) {
  if (Search plain{false}; search(sum, plain)) return true;
  if (!may_guard) return false;
  Search guarded{true};
  if (search(sum, guarded)) {
    for (const Sum& needed : guarded.needed) guards_->assume_not_negative(needed);
    return true;
  }
  // Otherwise the cautious code for unusual arguments would go on to serve the usual ones.
  if (guarded.obstacle) guards_->assume_not_negative(plus({.constant = -1}, -1, *guarded.obstacle));
  return false;
}

bool Prover::search(const Sum& sum, Search& state) {
  if (sum.terms.empty()) return sum.constant >= 0;
  if (--state.steps_left < 0 || !is_modest(sum)) return false;
  std::optional<Expr> part;
  for (const auto& [other, factor] : sum.terms) {
    if (!guards_->example(other) && (!part || rank(other) > rank(*part))) part = other;
  }
  if (!part && at_parameters(sum, state)) return true;
  // What a branch says of the parameters is not true of them everywhere.
  if (!part) part = sum.terms.back().first;
  const std::size_t guards_before = state.needed.size();
  for (std::size_t i = 0; i < facts_.size(); ++i) {
    const Sum& fact = facts_[i];
    if (fact.coefficient(*part) == 0 || std::ranges::count(state.used_facts, i) > 0) continue;
    state.used_facts.push_back(i);
    const bool found = by_fact(sum, *part, fact, state);
    state.used_facts.pop_back();
    if (found) return true;
  }
  if (by_definition(sum, *part, state)) return true;
  state.needed.resize(guards_before);
  return false;
}

bool Prover::at_parameters(const Sum& sum, Search& state) {
  const auto adds_size = [&](auto& term) {
    return term.second > 0 && guards_->is_size(term.first);
  };
  if (sum.constant >= 0 && std::ranges::all_of(sum.terms, adds_size)) return true;
  const auto value = state.may_guard ? guards_->example(to_index(sum)) : std::nullopt;
  if (!value) return false;
  if (value->integer >= 0) state.needed.push_back(sum);
  if (value->integer < 0 && !state.obstacle) state.obstacle = sum;
  return value->integer >= 0;
}

bool Prover::by_fact(const Sum& sum, const Expr& part, const Sum& fact, Search& state) {
  const std::int64_t mine = sum.coefficient(part);
  const std::int64_t theirs = fact.coefficient(part);
  if ((mine > 0) != (theirs > 0) || !is_modest(fact)) return false;
  // A whole number that exceeds -1 is not negative.
  const Sum slack{.constant = std::abs(theirs) - 1};
  return search(plus(plus(slack, std::abs(theirs), sum), -std::abs(mine), fact), state);
}

bool Prover::by_definition(const Sum& sum, const Expr& part, Search& state) {
  const auto* applied = part.as<Op>();
  if (applied == nullptr) return false;
  const auto& [code, in] = *applied;
  const bool rises = sum.coefficient(part) > 0;
  const auto as = [&](const Expr& value) { return search(with_part_as(sum, part, value), state); };
  const auto positive = [&](const Expr& index) { return search(margin(0, index, true), state); };
  switch (code) {
    case OpCode::min:
    case OpCode::max:
      return (code == OpCode::max) == rises ? as(in[0]) || as(in[1]) : as(in[0]) && as(in[1]);
    case OpCode::select: return as(in[1]) && as(in[2]);
    case OpCode::abs: return rises ? as(0) : as(in[0]) && as(-in[0]);
    case OpCode::floor_mod: return positive(in[1]) && as(rises ? 0 : in[1] - 1);
    case OpCode::cast:
      if (is_real(in[0].type()) || info(in[0].type()).bytes == 8) return false;
      return rises && (is_unsigned(in[0].type()) || in[0].type() == Type::boolean) && as(0);
    case OpCode::floor_div:
      if (in[1].as_integer() > 0) {
        const Expr rest = in[0] - part * in[1];
        return by_fact(sum, part, to_sum(rises ? in[1] - 1 - rest : rest), state);
      }
      [[fallthrough]];
    default: {
      const auto bound = guards_->example(part) ? std::nullopt : extreme(part, !rises, state);
      return bound && as(*bound);
    }
  }
}

std::optional<Expr> Prover::extreme(const Expr& index, bool greatest, Search& state) {
  const Sum sum = to_sum(index);
  Expr total = sum.constant;
  const auto at_least = [&](int low, const Expr& e) {
    return search(margin(low, e, false), state);
  };
  for (const auto& [part, factor] : sum.terms) {
    const bool high = greatest == (factor > 0);
    std::optional<Expr> bound;
    if (guards_->example(part)) {
      bound = part;
    } else if (const auto loop = ranges_.find(part); loop != ranges_.end()) {
      bound = extreme(high ? loop->second.end - 1 : loop->second.begin, high, state);
    } else if (const auto* factors = part.operands_of(OpCode::mul)) {
      const auto a = extreme((*factors)[0], high, state);
      const auto b = extreme((*factors)[1], high, state);
      if (a && b && at_least(0, (*factors)[0]) && at_least(0, (*factors)[1]))
        bound = max(*a, 0) * max(*b, 0);
    } else if (const auto* in = part.operands_of(OpCode::floor_div)) {
      const auto dividend = extreme((*in)[0], high, state);
      if (dividend && guards_->example((*in)[1]) && at_least(1, (*in)[1]))
        bound = floor_div(*dividend, (*in)[1]);
    }
    if (!bound) return std::nullopt;
    total = total + *bound * factor;
  }
  return total;
}

std::optional<Expr> Prover::magnitude(const Expr& index) {
  if (index.node().tree_size > 200) return std::nullopt;
  if (const auto value = index.as_integer()) return as_real(std::abs(static_cast<double>(*value)));
  if (index.type() != Type::i64) {
    if (is_real(index.type())) return std::nullopt;
    return as_real(index.type() == Type::boolean ? 1 : std::ldexp(1, 8 * info(index.type()).bytes));
  }
  const auto loop = ranges_.find(index);
  const auto* applied = index.as<Op>();
  if (applied == nullptr && loop == ranges_.end()) {
    if (!guards_->example(index)) return std::nullopt;
    return op(OpCode::abs, {cast(index, Type::f64)});
  }
  const auto& [code, in] =
      applied != nullptr ? *applied : Op{OpCode::max, {loop->second.begin, loop->second.end}};
  const auto first = magnitude(in[code == OpCode::select ? 1 : 0]);
  auto last = magnitude(in.back());
  if (code == OpCode::floor_mod) return last;
  if (code == OpCode::floor_div || in.size() == 1) return first;
  if (!first || !last) return std::nullopt;
  if (code == OpCode::add || code == OpCode::sub) return *first + *last;
  if (code == OpCode::mul) return *first * *last;
  const bool picks = code == OpCode::min || code == OpCode::max || code == OpCode::select;
  return picks ? std::optional(max(*first, *last)) : std::nullopt;
}

bool Prover::stays_within(const Expr& index, double limit) {
  const auto bound = magnitude(index);
  return bound && proves(at_most(*bound, as_real(limit)), true);
}

std::size_t Prover::rank(const Expr& part) {
  if (const auto found = ranks_.find(part); found != ranks_.end()) return found->second;
  for (const Expr& child : children(part)) rank(child);
  return ranks_.emplace(part, ranks_.size()).first->second;
}

Sum Prover::ordered_sum(const Expr& index) {
  Sum sum = to_sum(index);
  for (const auto& term : sum.terms) rank(term.first);
  std::ranges::sort(sum.terms, {}, [&](const auto& term) { return rank(term.first); });
  return sum;
}

}  // namespace outboard::array
