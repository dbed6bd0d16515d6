#pragma once

#include <cstdint>

#include "ir/program.hpp"

namespace outboard::transform {

/// Computes once, into new arrays, the parts of maps that stay the same in every iteration of the
/// top-level loop that holds them, and cost at least `least_cost` additions. Shifted copies of one
/// formula share an array. In real arithmetic, such factors of a product are brought together
/// first; otherwise no bit of a result changes. Takes and returns the array stage.
ir::Program hoist_time_invariants(ir::Program program, std::int64_t least_cost);

}  // namespace outboard::transform
