#pragma once

#include "ir/program.hpp"
#include "support/machine.hpp"

// How a box of parallel loops meets the CPU's threads, caches and registers. Both take and return
// the loop stage.

namespace outboard::compile {

/// Cuts each outermost parallel box that is not yet on threads into tiles that fit the cache and
/// are worth a thread's while, and shares them out.
ir::Program tile_for_threads(ir::Program program, const Machine& machine);

/// Vectorises innermost loops, jams the slowest axis where its iterations share loads and the
/// registers allow, and prefetches.
ir::Program schedule_rows(ir::Program program, const Machine& machine);

}  // namespace outboard::compile
