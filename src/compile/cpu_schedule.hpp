#pragma once

#include <vector>

#include "ir/program.hpp"
#include "support/machine.hpp"

// Where the CPU pipeline applies each checked rewrite, and with what sizes. A refused rewrite
// leaves its loop as it was, and gives its reason under the `passes` log.

namespace outboard::compile {

/// The top-level loops that hold maps. Takes the array stage.
std::vector<ir::Symbol> find_time_loops(const ir::Program& program);

ir::Program fold_rings(ir::Program program, const std::vector<ir::Symbol>& time_loops);

/// Marks every loop parallel that is, but for the time loops.
ir::Program find_parallel_loops(ir::Program program, const std::vector<ir::Symbol>& time_loops);

/// Lets the host pace each time loop. If asked and where legal, also tiles it in time along one or
/// two of the grid's slow axes, with its scattered points inside the tiles.
ir::Program schedule_time_loops(ir::Program program, const std::vector<ir::Symbol>& time_loops,
                                bool tile_in_time);

/// Cuts each outermost parallel box that is not yet on threads into tiles that fit the cache and
/// are worth a thread's while, and shares them out.
ir::Program tile_for_threads(ir::Program program, const Machine& machine);

/// Vectorises innermost loops, jams the slowest axis where its iterations share loads and the
/// registers allow, and prefetches.
ir::Program schedule_rows(ir::Program program, const Machine& machine);

}  // namespace outboard::compile
