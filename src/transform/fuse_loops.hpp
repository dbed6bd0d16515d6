#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Joins a loop with the one that follows it over the same range, if each element that one writes
/// and the other touches belongs to a single iteration. The result is parallel if both were. No bit
/// of a result changes. Takes and returns the loop stage.
Outcome<ir::Program> fuse_loops(const ir::Program& program, const ir::Symbol& first);

}  // namespace outboard::transform
