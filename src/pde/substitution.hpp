#pragma once

#include <optional>

#include "pde/nodes.hpp"

namespace outboard::pde::detail {

/// An index with the axis's spacing counted as one: `x + h_x / 2` becomes `x + 1 / 2`.
Expr in_cells(const Expr& index, const Axis& axis);

/// The c of an index that is the axis's own plus a number c, however it is written.
std::optional<double> offset_from(const Expr& index, const Axis& axis);

/// `x`, `x + 2` or `x - 1`.
Expr offset_index(const Axis& axis, double offset, const std::shared_ptr<const GridData>& grid);

/// The formula with another index in place of an axis's own.
Expr with_index(const Expr& formula, const Axis& axis, const Expr& index);

/// The formula some levels later, along whichever axes of time it has.
Expr later(const Expr& formula, int levels);

}  // namespace outboard::pde::detail
