#pragma once

#include "pde/parameters.hpp"
#include "pde/sweep.hpp"

namespace outboard::pde::detail {

/// Makes every load safe, time levels aside. One that may pass its field's margin of zeros gives
/// zero without doing so, and one that may cross the end of a periodic axis wraps round.
ir::Expr kept_inside(const ir::Expr& value, const analysis::Intervals& bounds,
                     const Parameters& parameters, const ir::Symbol& time, const Location& where);

/// The sweep in parts with the same effect: first the interior, where no load crosses the end of a
/// periodic axis, and then the edges. It stays whole if one part would read what another wrote.
std::vector<Sweep> split_at_seams(const Sweep& sweep, const Parameters& parameters);

}  // namespace outboard::pde::detail
