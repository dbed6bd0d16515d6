#pragma once

#include <span>
#include <string>
#include <vector>

#include "outboard/pde.hpp"
#include "seismic/input/model.hpp"
#include "seismic/solver/domain.hpp"

namespace outboard::seismic {

/// The domain as a grid of unit spacing, on which every node has exact coordinates. The true
/// spacing is in each axis's `curvature`.
pde::Grid make_grid(const Domain& domain);

/// A function of one dimension.
pde::Function make_profile(const std::string& name, const pde::Grid& grid,
                           const pde::Dimension& dimension, const std::vector<double>& values);

/// Stores the model times `scale` in `field`, and repeats its outermost values through the edges.
void load_model(const Model& model, double scale, const Domain& domain, const pde::Function& field);

/// Moves the points onto `nodes`, of which there is one for each.
void place_on_nodes(const pde::SparseFunction& points, std::span<const Index> nodes);

}  // namespace outboard::seismic
