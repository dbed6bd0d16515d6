#pragma once

#include <cstddef>

#include "ir/program.hpp"

namespace outboard::transform {

/// Gives the statements of a top-level serial loop the form that tiling in time needs, where it
/// can. Allocations of a fixed size go before the loop. A branch on a condition that loads nothing
/// becomes one for each of its statements. A store to an edge of the grid gets a loop of one
/// iteration for each of the first `axes` of the `rank` axes that it does not run along. No bit of
/// a result changes. Takes and returns the loop stage.
ir::Program form_sweeps(const ir::Program& program, const ir::Symbol& time_loop, std::size_t rank,
                        std::size_t axes);

}  // namespace outboard::transform
