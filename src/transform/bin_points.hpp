#pragma once

#include <cstddef>

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Turns a loop over scattered points, which is a statement of `time_loop`, into parallel loops
/// over the cells of the first `axes` grid axes and a loop over each cell's points in their old
/// order. The points are sorted once, before `time_loop`. Such a loop can then be tiled together
/// with sweeps over the grid.
///
/// A point's cell is what it loads as its indices into some buffer, as in `u[t, i[p], j[p] + 1]`.
/// Points in different cells must be independent. Takes and returns the loop stage.
Outcome<ir::Program> bin_points(const ir::Program& program, const ir::Symbol& time_loop,
                                const ir::Symbol& points, std::size_t axes);

}  // namespace outboard::transform
