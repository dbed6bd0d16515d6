#pragma once

#include <cstdint>

#include "ir/program.hpp"

namespace outboard::transform {

/// Writes out reductions, a map's last axis, and small innermost loops whose lengths are constants
/// up to `most`, so that the axis around them can take the vectors. No bit of a result changes, but
/// for the sign of a sum of zeros. Keeps the stage.
ir::Program unroll_short_loops(ir::Program program, std::int64_t most);

}  // namespace outboard::transform
