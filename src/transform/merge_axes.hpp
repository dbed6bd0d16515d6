#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Where a buffer is indexed by a quotient and its remainder, as after a reshape, and those two
/// axes are dense, makes them one axis. That hides dependences, so it comes after loops have been
/// marked parallel. No bit of a result changes. Takes and returns the loop stage.
ir::Program merge_axes(ir::Program program);

}  // namespace outboard::transform
