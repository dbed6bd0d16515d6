#pragma once

#include <vector>
#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

struct PeeledEdges {
  ir::Program program;
  std::vector<ir::Symbol> rims;  ///< The new loops. The original is the one between them.
};

/// Whether it is a load that gives a constant where an index has had to be clamped.
bool is_edge_load(const ir::Expr& expr);

/// Gives the iterations at the ends of an innermost loop, in which such loads leave their row,
/// loops of their own. The rest then loads plainly. No bit of a result changes. Takes and returns
/// the loop stage.
Outcome<PeeledEdges> peel_edges(const ir::Program& program, const ir::Symbol& loop);

}  // namespace outboard::transform
