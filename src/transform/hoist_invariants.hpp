#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Moves arithmetic out of every loop whose variables it does not use, but not out of a branch.
/// Loads stay where they are, and so do indices of the form `i + 1`. Integer arithmetic must not
/// rely on an empty loop to keep it from overflowing. Takes the loop or placed stage, and keeps it.
ir::Program hoist_invariants(ir::Program program);

}  // namespace outboard::transform
