#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// In a map, turns a division by what does not change along the last axis into a multiplication
/// by its reciprocal, which is then computed once a row. Does nothing in IEEE arithmetic.
/// Takes and returns the array stage.
ir::Program lift_divisions(ir::Program program);

}  // namespace outboard::transform
