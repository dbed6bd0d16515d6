#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Puts every buffer in host memory, and writes out the slot of each access to a ring.
/// Takes the loop stage and returns the placed stage.
ir::Program place_on_host(ir::Program program);

}  // namespace outboard::transform
