#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// In the vector loop that is the only statement of `rows`, prefetches the same columns of each
/// row that the next iteration of `rows` will be the first to touch. Keeps the stage.
Outcome<ir::Program> prefetch_rows(const ir::Program& program, const ir::Symbol& rows);

}  // namespace outboard::transform
