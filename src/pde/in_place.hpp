#pragma once

#include <vector>

#include "pde/nodes.hpp"
#include "pde/sweep.hpp"

// An equation that reads other nodes of the level that it writes is a recurrence, as in Devito.

namespace outboard::pde::detail {

/// The `order` of an assignment's sweep over its target. Raises an error if the result depends on
/// an order that the equation does not settle.
std::vector<Way> order_of(const Sweep& sweep, const Field& target, const Equation& equation);

/// A map of the store, or loops that run it node by node if there is an order.
ir::Stmt swept(const std::vector<ir::Range>& ranges, const std::vector<Way>& order,
               const ir::Store& store);

}  // namespace outboard::pde::detail
