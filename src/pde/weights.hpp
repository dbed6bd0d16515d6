#pragma once

#include <span>
#include <vector>

#include "support/rational.hpp"

namespace outboard::pde::detail {

/// The weights that give a derivative at 0 from values at distinct nodes, exactly for every
/// polynomial of a degree below their number.
std::vector<Rational> difference_weights(int derivative, std::span<const Rational> nodes);

}  // namespace outboard::pde::detail
