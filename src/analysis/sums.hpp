#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "ir/expr.hpp"

namespace outboard::analysis {

/// An index as a constant plus whole multiples of parts that are not sums themselves.
struct Sum {
  std::vector<std::pair<ir::Expr, std::int64_t>> terms{};  ///< In the order met; none is zero.
  std::int64_t constant = 0;

  [[nodiscard]] std::int64_t coefficient(const ir::Expr& part) const;
};

/// Large constants stay parts, so that a few sums and multiples of the result cannot overflow.
Sum to_sum(const ir::Expr& index);
ir::Expr to_index(const Sum& sum);

/// `a + factor * b`.
Sum plus(Sum a, std::int64_t factor, const Sum& b);
Sum difference(const ir::Expr& a, const ir::Expr& b);

/// Whether two indices are equal as sums.
bool same_sum(const ir::Expr& a, const ir::Expr& b);

}  // namespace outboard::analysis
