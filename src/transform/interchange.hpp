#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Swaps a loop with the one that is its only statement. Keeps the stage.
Outcome<ir::Program> interchange(const ir::Program& program, const ir::Symbol& outer);

}  // namespace outboard::transform
