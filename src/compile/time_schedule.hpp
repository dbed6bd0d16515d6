#pragma once

#include <vector>

#include "ir/program.hpp"

namespace outboard::compile {

/// Marks every loop parallel that is, but for the time loops. Takes and returns the loop stage.
ir::Program find_parallel_loops(ir::Program program, const std::vector<ir::Symbol>& time_loops);

/// Lets the host pace each time loop. If asked and where legal, also tiles it in time along one or
/// two of the grid's slow axes, with its scattered points inside the tiles.
ir::Program schedule_time_loops(ir::Program program, const std::vector<ir::Symbol>& time_loops,
                                bool tile_in_time);

}  // namespace outboard::compile
