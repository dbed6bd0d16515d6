#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Rearranges stored values to need fewer operations at each point: like terms are collected,
/// common factors and equal weights are taken out, and all that depends only on the program's
/// scalars, divisions included, becomes one coefficient, computed in f64 and rounded once.
/// Does nothing in IEEE arithmetic. Keeps the stage.
ir::Program factorize(ir::Program program);

}  // namespace outboard::transform
