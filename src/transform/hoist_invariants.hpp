#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Moves arithmetic out of every loop whose variables it does not use. Loads stay where they are,
/// and so do indices of the form `i + 1`. Takes the loop or placed stage, and keeps it.
ir::Program hoist_invariants(ir::Program program);

}  // namespace outboard::transform
