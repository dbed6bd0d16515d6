#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Takes three nested loops over planes, rows and vectors. Prefetches each row that neither the
/// plane nor the row before has read: a few cache lines ahead where rows are long, and a whole row
/// ahead where they are too short for that. Keeps the stage.
Outcome<ir::Program> prefetch_rows(const ir::Program& program, const ir::Symbol& planes);

}  // namespace outboard::transform
