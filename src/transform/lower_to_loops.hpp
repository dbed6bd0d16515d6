#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Turns maps, reductions, copies and fills into serial loops. A map that may read what another
/// of its points writes goes through a temporary. Returns the loop stage.
ir::Program lower_to_loops(ir::Program program);

}  // namespace outboard::transform
