#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Removes what cannot affect a parameter, a result or a check, and stores that change nothing.
/// Blocks dissolve into the bodies around them. A `While` is taken to end. Keeps the stage.
ir::Program remove_dead_code(ir::Program program);

}  // namespace outboard::transform
