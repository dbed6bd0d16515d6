#pragma once

#include <cstdint>
#include <vector>

#include "ir/calls.hpp"
#include "support/machine.hpp"

namespace outboard::compile {

/// Tiles that fit the caches and leave work for every thread, each with the steps of one round.
/// In 3-D there are two: short blocks of rows suit a CPU that is limited by its first cache, and
/// whole rows one that depends on its prefetchers. Only timing tells which this one is.
std::vector<ir::Pace> estimate_tiles(const ir::TimeLoopState& loop, const Machine& machine,
                                     int threads);

/// The fewest steps that keep all threads busy.
std::int64_t steps_in_a_round(const ir::TimeLoopState& loop, const ir::Pace& tiles, int threads);

}  // namespace outboard::compile
