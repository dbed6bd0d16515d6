#include "analysis/ranges.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "ir/ops.hpp"
#include "ir/traverse.hpp"

namespace outboard::analysis {
namespace {

using namespace ir;

bool overflows(OpCode code, std::int64_t a, std::int64_t b) {
  std::int64_t wrapped = 0;
  return (code == OpCode::add && __builtin_add_overflow(a, b, &wrapped)) ||
         (code == OpCode::sub && __builtin_sub_overflow(a, b, &wrapped)) ||
         (code == OpCode::mul && __builtin_mul_overflow(a, b, &wrapped));
}

/// For an operator whose extremes lie at the ends of its operands' intervals.
std::optional<Interval> at_corners(OpCode code, const Interval& a, const Interval& b) {
  std::vector<std::int64_t> corners;
  for (const std::int64_t first : {a.low, a.high}) {
    for (const std::int64_t second : {b.low, b.high}) {
      const auto value = info(code).evaluate(
          std::array{Value::of_integer(first), Value::of_integer(second)}, Type::i64);
      if (overflows(code, first, second)) return std::nullopt;
      corners.push_back(value->integer);
    }
  }
  return Interval{std::ranges::min(corners), std::ranges::max(corners)};
}

std::optional<Interval> apply(OpCode code, const Interval& a, const Interval& b) {
  switch (code) {
    case OpCode::add:
    case OpCode::sub:
    case OpCode::mul:
    case OpCode::min:
    case OpCode::max: return at_corners(code, a, b);
    case OpCode::neg: return at_corners(OpCode::sub, {0, 0}, a);
    case OpCode::abs: {
      const auto mirrored = apply(OpCode::neg, a, a);
      if (!mirrored) return std::nullopt;
      return Interval{std::max({a.low, mirrored->low, std::int64_t{0}}),
                      std::max(a.high, mirrored->high)};
    }
    case OpCode::floor_div: return b.low > 0 ? at_corners(code, a, b) : std::nullopt;
    case OpCode::floor_mod:
      return b.low > 0 ? std::optional(Interval{0, b.high - 1}) : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Interval> value_range(const Expr& index, const Intervals& known) {
  Intervals found = known;
  for_each_node(index, [&](const Expr& node) {
    if (node.type() != Type::i64 || found.contains(node)) return;
    if (const auto value = node.as_integer()) found[node] = {*value, *value};
    const auto* applied = node.as<Op>();
    if (applied == nullptr) return;
    const auto a = found.find(applied->operands.front());
    const auto b = found.find(applied->operands.back());
    if (a == found.end() || b == found.end()) return;
    if (const auto range = apply(applied->code, a->second, b->second)) found[node] = *range;
  });
  return found.contains(index) ? std::optional(found.at(index)) : std::nullopt;
}

}  // namespace outboard::analysis
