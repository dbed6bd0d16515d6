#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

struct VectorUnit {
  int bytes = 16;
  /// Whether shifting two aligned vectors into one beats loading across them.
  bool prefers_shuffles = false;
};

/// Runs an innermost parallel loop in vectors. Over aligned buffers it becomes one masked loop;
/// otherwise a scalar copy takes the iterations left over. No bit of a result changes.
/// Takes and returns the loop stage.
Outcome<ir::Program> vectorize(const ir::Program& program, const ir::Symbol& loop, VectorUnit unit);

}  // namespace outboard::transform
