#pragma once

#include <algorithm>
#include <vector>

#include "analysis/ranges.hpp"
#include "ir/build.hpp"
#include "ir/program.hpp"

namespace outboard::pde::detail {

/// An index range, both as the program has it and in numbers.
struct Span {
  ir::Expr begin;
  ir::Expr end;
  analysis::Interval numbers;

  void intersect(const Span& other) {
    *this = {
        ir::max(begin, other.begin),
        ir::min(end, other.end),
        {std::max(numbers.low, other.numbers.low), std::min(numbers.high, other.numbers.high)}};
  }
};

enum class Way : std::uint8_t { up, down };

/// An equation as one store over ranges, whose loads may still lie outside their fields.
struct Sweep {
  std::vector<ir::Range> ranges;
  ir::Store store;
  analysis::Intervals bounds;  ///< Of the variables, and of whatever else indices are made of.
  /// If nodes read what others have written, the way that each range runs. Otherwise empty.
  std::vector<Way> order{};

  [[nodiscard]] bool is_empty() const {
    return std::ranges::any_of(bounds, [](const auto& b) { return b.second.low > b.second.high; });
  }
};

}  // namespace outboard::pde::detail
