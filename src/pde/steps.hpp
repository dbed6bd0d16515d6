#pragma once

#include "pde/lower_operator.hpp"

namespace outboard::pde::detail {

/// The steps and `dt` of a run. Raises an error if one is missing, or if a step would touch a
/// level that a field does not keep.
RunValues choose_steps(const LoweredOperator& op, const ApplyOptions& options,
                       Replacements replacements, const Location& where);

}  // namespace outboard::pde::detail
