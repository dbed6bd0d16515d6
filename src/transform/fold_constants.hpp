#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Evaluates what is known: operators on constants, lets of constants, constant conditions and
/// empty loops. In real arithmetic, fractions combine exactly and `x + 0`, `x * 1` and `x * 0` go;
/// in IEEE arithmetic no bit of a result changes. Keeps the stage.
ir::Program fold_constants(ir::Program program);

/// The same for one expression.
ir::Expr fold_constants(const ir::Expr& expr, ir::Arithmetic arithmetic);

}  // namespace outboard::transform
