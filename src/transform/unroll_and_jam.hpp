#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Runs `factor` iterations of a parallel loop together, through the loops inside it, with all
/// their values computed before any is stored so that they can share loads. A copy of the loop
/// takes the iterations left over. Takes and returns the loop stage.
Outcome<ir::Program> unroll_and_jam(const ir::Program& program, const ir::Symbol& loop, int factor);

}  // namespace outboard::transform
