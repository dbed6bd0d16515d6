#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Takes a serial loop around a parallel one that only accumulates into elements of its own, and
/// has each visit to an element take `factor` terms, in their old order. No bit of a result
/// changes. Takes and returns the loop stage.
Outcome<ir::Program> jam_accumulation(const ir::Program& program, const ir::Symbol& loop,
                                      int factor);

}  // namespace outboard::transform
