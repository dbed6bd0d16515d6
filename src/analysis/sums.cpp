#include "analysis/sums.hpp"

#include <algorithm>
#include <cstdlib>

#include "ir/build.hpp"

namespace outboard::analysis {

using namespace ir;

namespace {

constexpr std::int64_t largest_constant = std::int64_t{1} << 40;
constexpr std::int64_t largest_factor = 1 << 16;
/// A larger index may be a graph that is exponentially larger as a tree.
constexpr int largest_tree = 400;

bool within(std::int64_t value, std::int64_t limit) { return value >= -limit && value <= limit; }

void add_to(Sum& sum, const Expr& index, std::int64_t factor) {
  const auto value = index.as_integer();
  const auto* applied = index.node().tree_size <= largest_tree ? index.as<Op>() : nullptr;
  if (value && within(*value, largest_constant / std::abs(factor))) {
    sum.constant += factor * *value;
    return;
  }
  if (applied != nullptr) {
    const auto& [code, in] = *applied;
    if (code == OpCode::neg) return add_to(sum, in[0], -factor);
    if (code == OpCode::add || code == OpCode::sub) {
      add_to(sum, in[0], factor);
      return add_to(sum, in[1], code == OpCode::add ? factor : -factor);
    }
    for (int side = 0; side < 2 && code == OpCode::mul; ++side) {
      const auto by = in[side].as_integer();
      if (by == 0) return;
      if (by && within(*by, largest_factor / std::abs(factor)))
        return add_to(sum, in[1 - side], factor * *by);
    }
  }
  sum = plus(std::move(sum), factor, {{{index, 1}}});
}

}  // namespace

std::int64_t Sum::coefficient(const Expr& part) const {
  const auto found = std::ranges::find(terms, part, &std::pair<Expr, std::int64_t>::first);
  return found == terms.end() ? 0 : found->second;
}

Sum to_sum(const Expr& index) {
  Sum sum;
  add_to(sum, index, 1);
  return sum;
}

Expr to_index(const Sum& sum) {
  Expr index = 0;
  for (const auto& [part, factor] : sum.terms) {
    if (factor > 0) index = index + part * factor;
  }
  for (const auto& [part, factor] : sum.terms) {
    if (factor < 0) index = index - part * -factor;
  }
  return index + sum.constant;
}

Sum plus(Sum a, std::int64_t factor, const Sum& b) {
  a.constant += factor * b.constant;
  for (const auto& [part, times] : b.terms) {
    auto term = std::ranges::find(a.terms, part, &std::pair<Expr, std::int64_t>::first);
    if (term == a.terms.end()) term = a.terms.emplace(term, part, 0);
    term->second += factor * times;
    if (term->second == 0) a.terms.erase(term);
  }
  return a;
}

Sum difference(const Expr& a, const Expr& b) { return plus(to_sum(a), -1, to_sum(b)); }

bool same_sum(const Expr& a, const Expr& b) {
  if (a == b) return true;
  const Sum difference = plus(to_sum(a), -1, to_sum(b));
  return difference.terms.empty() && difference.constant == 0;
}

}  // namespace outboard::analysis
