#pragma once

#include <cstdint>

#include "ir/program.hpp"

namespace outboard::transform {

/// Finds the parts of a map that neighbouring points would each compute again, such as the inner
/// derivative of a nested one, and computes them once, with a map of their own just before it. That
/// is done where it saves at least `least_saving` additions and loads for each point. The arrays
/// are allocated outside all loops. No bit of a result changes. Takes and returns the array stage.
ir::Program share_shifted_parts(ir::Program program, std::int64_t least_saving);

}  // namespace outboard::transform
