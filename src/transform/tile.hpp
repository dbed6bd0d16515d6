#pragma once

#include <optional>
#include <vector>

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

struct Tiled {
  ir::Program program;
  std::vector<ir::Symbol> tile_loops;  ///< Outermost first.
};

/// Cuts the perfect nest that starts at `outer` into tiles, with a size for each of its first
/// loops or none to leave one whole. The new loops over tiles go outside them all. Tiles start on
/// multiples of their size, which may be any positive value known before the nest. Keeps the stage.
Outcome<Tiled> tile(const ir::Program& program, const ir::Symbol& outer,
                    const std::vector<std::optional<ir::Expr>>& sizes);

}  // namespace outboard::transform
