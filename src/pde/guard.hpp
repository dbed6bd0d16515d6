#pragma once

#include "pde/conditions.hpp"
#include "pde/lower_operator.hpp"

namespace outboard::pde::detail {

/// The statements that carry out a sweep when its conditions hold, and touch nothing outside any
/// field. What only `apply` can check, and what the sweep writes, is recorded in `out`.
ir::Body guarded(const Sweep& sweep, const Conditions& conditions, LoweredOperator& out,
                 const Location& where);

}  // namespace outboard::pde::detail
