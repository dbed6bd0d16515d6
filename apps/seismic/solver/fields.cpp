#include "seismic/solver/fields.hpp"

#include <algorithm>

namespace outboard::seismic {

pde::Grid make_grid(const Domain& domain) {
  pde::GridOptions options;
  for (const int axis : axes_of(domain.rank)) {
    options.shape.push_back(domain.axes[axis].size());
    options.extent.push_back(static_cast<double>(domain.axes[axis].size() - 1));
  }
  return pde::Grid(options);
}

pde::Function make_profile(const std::string& name, const pde::Grid& grid, int i,
                           const std::vector<double>& values, bool half) {
  const pde::Dimension dimension = grid.dimensions()[i];
  pde::Function profile(fmt::format("{}_{}", name, axis_names[axes_of(grid.dim())[i]]), grid,
                        {.dimensions = {dimension},
                         .staggered = half ? pde::Staggering(dimension) : pde::Staggering()});
  std::ranges::transform(values, profile.data().data(),
                         [](double value) { return static_cast<float>(value); });
  return profile;
}

void load_model(const Medium& medium, Property property, const Domain& domain,
                const pde::Function& field) {
  const double scale = medium.units.at(property);
  const View<float> view = field.data();
  Index strides{};
  for (int i = 0; i < domain.rank; ++i) strides[axes_of(domain.rank)[i]] = view.strides()[i];
  const auto column = [&](std::int64_t x, std::int64_t y) {
    return view.data() + x * strides[x_axis] + y * strides[y_axis];
  };
  const Axis &xs = domain.axes[x_axis], &ys = domain.axes[y_axis], &zs = domain.axes[z_axis];

  medium.models.at(property).read([&](const ModelLine& line) {
    const auto [x, y, z] = line.first;
    float* first = column(xs.first + x, ys.first + y) + zs.first + z;
    for (std::int64_t i = 0; i < std::ssize(line.values); ++i) {
      first[i * strides[line.axis]] = static_cast<float>(scale * line.values[i]);
    }
  });

  for (std::int64_t x = 0; x < xs.size(); ++x) {
    for (std::int64_t y = 0; y < ys.size(); ++y) {
      float* to = column(x, y);
      const float* from =
          column(std::clamp(x, xs.first, xs.last), std::clamp(y, ys.first, ys.last));
      if (from != to) std::copy(from + zs.first, from + zs.last + 1, to + zs.first);
      std::fill(to, to + zs.first, to[zs.first]);
      std::fill(to + zs.last + 1, to + zs.size(), to[zs.last]);
    }
  }
}

float& element(const View<float>& field, const Index& node) {
  const auto [x, y, z] = node;
  return field.shape().size() == 2 ? field(x, z) : field(x, y, z);
}

pde::Expr new_value(const pde::TimeFunction& wave) {
  const pde::Grid grid = wave.grid();
  std::vector<pde::Expr> indices{grid.stepping_dim() + 1};
  for (const pde::Dimension& dimension : grid.dimensions()) indices.push_back(dimension);
  return wave[indices];
}

void place_on_nodes(const pde::SparseFunction& points, std::span<const Index> nodes,
                    const Lattice& lattice) {
  const View<float> coordinates = points.coordinates().data();
  const std::span<const int> axes = axes_of(points.grid().dim());
  for (std::size_t point = 0; point < nodes.size(); ++point) {
    for (std::size_t i = 0; i < axes.size(); ++i) {
      coordinates(point, i) =
          static_cast<float>(nodes[point][axes[i]]) + (lattice.half[axes[i]] ? 0.5F : 0);
    }
  }
}

}  // namespace outboard::seismic
