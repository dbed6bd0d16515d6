#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "ir/expr.hpp"

namespace outboard::analysis {

/// The integers from `low` to `high`, both included.
struct Interval {
  std::int64_t low;
  std::int64_t high;
  friend bool operator==(const Interval&, const Interval&) = default;
};

using Intervals = std::unordered_map<ir::Expr, Interval>;

/// Bounds on an index, by interval arithmetic from the bounds known for some of its parts.
std::optional<Interval> value_range(const ir::Expr& index, const Intervals& known);

}  // namespace outboard::analysis
