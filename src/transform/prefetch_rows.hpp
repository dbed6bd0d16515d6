#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Takes three nested loops over planes, rows and vectors, of which the last may have neighbours.
/// Prefetches each row that neither the plane nor the row before has touched: a few cache lines
/// ahead where rows are long, and a whole row ahead where they are too short for that. Rows that
/// are only written count if `with_stores`. Keeps the stage.
Outcome<ir::Program> prefetch_rows(const ir::Program& program, const ir::Symbol& planes,
                                   const ir::Symbol& vectors, bool with_stores = false);

}  // namespace outboard::transform
