#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::compile {

/// Tiles a top-level loop in time along one or two of the grid's slow axes, with its scattered
/// points inside the tiles, and lets the host pace it. Takes and returns the loop stage.
transform::Outcome<ir::Program> tile_time_loop(ir::Program program, const ir::Symbol& time_loop,
                                               bool is_paced);

}  // namespace outboard::compile
