#pragma once

#include "pde/lower_operator.hpp"

namespace outboard::pde::detail {

/// Raises an error if a run left a NaN or an infinity in what it wrote: in the last level of a
/// field on the grid, or anywhere in another.
void check_finite(const LoweredOperator& op, const RunValues& run, int threads,
                  const Location& where);

}  // namespace outboard::pde::detail
