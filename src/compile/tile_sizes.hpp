#pragma once

#include "ir/calls.hpp"
#include "support/machine.hpp"

namespace outboard::compile {

/// Sizes for the time tiles of a loop, such that what a tile uses again stays in cache and every
/// thread has a tile to work on. `steps` is the least that keeps them all busy.
ir::Pace estimate_tiles(const ir::TimeLoopState& loop, const Machine& machine, int threads);

/// That least number of steps, for any sizes.
std::int64_t steps_in_a_round(const ir::TimeLoopState& loop, const ir::Pace& tiles, int threads);

}  // namespace outboard::compile
