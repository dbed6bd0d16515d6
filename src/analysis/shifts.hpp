#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/expr.hpp"

namespace outboard::analysis {

/// Tells which expressions are shifted copies of each other: equal once a constant is added to each
/// variable of a map.
class Shifts {
 public:
  /// An offset for each variable, or none if the expression does not use it.
  using Offsets = std::vector<std::optional<std::int64_t>>;

  struct Placement {
    /// The same for all copies. None unless each use of a variable is that variable plus a
    /// constant, as only then are the loads between two copies sure to be in bounds.
    std::optional<std::int64_t> pattern;
    Offsets offsets;  ///< Of each variable's first use.
  };

  explicit Shifts(std::vector<ir::Range> ranges) : ranges_(std::move(ranges)) {}

  const Placement& operator()(const ir::Expr& expr);

 private:
  Placement place(const ir::Expr& expr);
  std::int64_t pattern_of(std::vector<std::int64_t> key);

  std::vector<ir::Range> ranges_;
  std::unordered_map<ir::Expr, Placement> placements_;
  std::unordered_map<ir::Expr, std::int64_t> fixed_;
  std::map<std::vector<std::int64_t>, std::int64_t> patterns_;
};

}  // namespace outboard::analysis
