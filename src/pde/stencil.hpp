#pragma once

#include "pde/nodes.hpp"

namespace outboard::pde::detail {

/// Where a derivative is wanted, as seen from the values that it is made of.
struct Standpoint {
  double offset = 0;        ///< In cells above the value at the current index.
  bool leans_back = false;  ///< A one-sided difference on a value takes the one before, not after.
};

/// The difference for a derivative, before any transposing. If the user gives `weight_count`
/// weights, it has none of its own. Raises an error if those cannot be centred.
Difference choose_stencil(const Differentiation& how, const Standpoint& from, int weight_count,
                          const Location& where);

}  // namespace outboard::pde::detail
