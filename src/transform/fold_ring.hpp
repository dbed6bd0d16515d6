#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Lets each step of a top-level loop write its new level over the oldest one that it reads, which
/// saves a stream of memory traffic. The last few steps go back to using every slot, so the whole
/// ring ends as it would have. Each step must assign all of the new level with a map of its own
/// before touching it otherwise, and be done with the oldest level, but for the same element, by
/// then. Takes and returns the array stage.
Outcome<ir::Program> fold_ring(ir::Program program, const ir::Symbol& buffer,
                               const ir::Symbol& time_loop);

}  // namespace outboard::transform
