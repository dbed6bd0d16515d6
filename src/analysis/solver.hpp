#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/expr.hpp"

// Integer reasoning, through isl. Whatever is not quasi-affine stands for any value, and so does
// all of a question that takes too long: errors are always towards "it may happen".

namespace outboard::analysis {

struct Question {
  std::vector<ir::Expr> conditions;
  /// What is known anyway, in the order of the program. It is read less closely.
  std::vector<ir::Expr> context{};
};

using Witness = std::unordered_map<ir::Symbol, std::int64_t>;

/// Nothing if the conditions cannot all hold. Otherwise values that may satisfy them, where known.
std::optional<Witness> satisfy(const Question& question);

struct Maximum {
  bool feasible = false;
  std::optional<std::int64_t> value{};  ///< None if no bound was found.
};

/// An upper bound on an index where the conditions hold.
Maximum maximize(const ir::Expr& objective, const Question& question);

}  // namespace outboard::analysis
