#pragma once

#include <span>
#include <string>
#include <vector>

#include "outboard/pde.hpp"
#include "seismic/input/medium.hpp"
#include "seismic/solver/domain.hpp"
#include "seismic/solver/footprint.hpp"

namespace outboard::seismic {

/// The domain as a grid of unit spacing, on which every node has exact coordinates. The true
/// spacing is in the schemes' profiles.
pde::Grid make_grid(const Domain& domain);

/// A function of the grid's ith dimension, on its nodes or half a cell on.
pde::Function make_profile(const std::string& name, const pde::Grid& grid, int i,
                           const std::vector<double>& values, bool half = false);

/// Streams a property into `field`, and repeats its outermost values through the edges.
void load_model(const Medium& medium, Property property, const Domain& domain,
                const pde::Function& field);

float& element(const View<float>& field, const Index& node);

/// Stores `value(node)` throughout a field, where nodes count from the model's first.
template <class Value>
void fill(const pde::Function& field, const Domain& domain, const Value& value) {
  const View<float> view = field.data();
  const auto& [xs, ys, zs] = domain.axes;
  for_each_node({xs.size(), ys.size(), 1}, [&](const Index& top) {
    float* column = &element(view, top);
    for (std::int64_t z = 0; z < zs.size(); ++z) {
      column[z] = static_cast<float>(
          value(Index{top[x_axis] - xs.first, top[y_axis] - ys.first, z - zs.first}));
    }
  });
}

/// A wave's new value at the current indices, which is never averaged, wherever it lies.
pde::Expr new_value(const pde::TimeFunction& wave);

/// Moves the points onto a lattice's `nodes`, of which there is one for each.
void place_on_nodes(const pde::SparseFunction& points, std::span<const Index> nodes,
                    const Lattice& lattice = {});

}  // namespace outboard::seismic
