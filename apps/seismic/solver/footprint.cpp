#include "seismic/solver/footprint.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace outboard::seismic {
namespace {

using std::numbers::pi;

/// The modified Bessel function I0 of the square root of `square`.
double bessel_of_root(double square) {
  double sum = 1, term = 1;
  for (int k = 1; k <= 20; ++k) sum += term *= square / (4 * k * k);
  return sum;
}

/// Lagrange's weights on as many nodes each side as there are above, or on the first four.
Weights polynomial_weights(double index, std::int64_t first, std::int64_t end) {
  const std::int64_t above = static_cast<std::int64_t>(std::floor(index)) - first + 1;
  const std::int64_t count = std::min(std::max<std::int64_t>(2 * above, 4), end - first);
  Weights weights{.first = first};
  for (std::int64_t i = 0; i < count; ++i) {
    double weight = 1;
    for (std::int64_t j = 0; j < count; ++j) {
      if (j != i) weight *= (index - static_cast<double>(first + j)) / static_cast<double>(i - j);
    }
    weights.values.push_back(static_cast<float>(weight));
  }
  return weights;
}

Weights weights_along(const Axis& axis, double coordinate, bool half, Image image) {
  const double index =
      static_cast<double>(axis.first) + coordinate / axis.spacing - (half ? 0.5 : 0);
  if (std::abs(index - std::round(index)) < 1e-4)
    return {.first = std::llround(index), .values = {1}};

  // A window of this radius and shape is good to 0.3% up to 2.2 times the peak frequency.
  const double spare_band = std::max(pi - 2 * pi * 2.2 / axis.nodes_per_wavelength, 1.0);
  const int radius = std::max(static_cast<int>(std::ceil(6 / spare_band)), 3);
  const double shape = radius * spare_band;

  const std::int64_t start = static_cast<std::int64_t>(std::floor(index)) - radius + 1;
  const std::int64_t end = axis.size() - (half ? 1 : 0);  // the last half node is off the grid
  if (axis.free_surface && image == Image::none && start < axis.first)
    return polynomial_weights(index, axis.first, end);

  std::vector<double> sinc(2 * radius);
  for (int k = 0; k < 2 * radius; ++k) {
    const double distance = static_cast<double>(start + k) - index;
    sinc[k] = std::sin(pi * distance) / distance *
              bessel_of_root(shape * shape * (1 - std::pow(distance / radius, 2)));
  }
  const double total = std::reduce(sinc.begin(), sinc.end());

  // Outside the grid a field is zero, and so is an odd one on the surface.
  const bool zero_on_surface = image == Image::odd && !half;
  const std::int64_t lowest = axis.free_surface ? axis.first + (zero_on_surface ? 1 : 0) : 0;
  Weights weights{.first = std::max(start, lowest)};
  weights.values.resize(std::min(start + 2 * radius, end) - weights.first);
  for (int k = 0; k < 2 * radius; ++k) {
    const bool mirrored = axis.free_surface && start + k < axis.first;
    const std::int64_t node = mirrored ? 2 * axis.first - (half ? 1 : 0) - (start + k) : start + k;
    if (node < weights.first || node >= weights.first + weights.size()) continue;
    const double weight = sinc[k] / total * (axis.staggered() ? 1 : std::sqrt(axis.stretch[node]));
    weights.values[node - weights.first] +=
        static_cast<float>(mirrored && image == Image::odd ? -weight : weight);
  }
  return weights;
}

}  // namespace

Footprint footprint_of(const Point& position, const Domain& domain, const Lattice& lattice) {
  const auto along = [&](int axis) {
    return weights_along(domain.axes[axis], position[axis], lattice.half[axis], lattice.image);
  };
  return {along(x_axis), along(y_axis), along(z_axis)};
}

Footprint delta_at(const Point& position, const Domain& domain, const Lattice& lattice) {
  Footprint delta = footprint_of(position, domain, lattice);
  for (const int index : axes_of(domain.rank)) {
    const Axis& axis = domain.axes[index];
    const bool half = lattice.half[index];
    std::int64_t node = delta[index].first;
    for (float& weight : delta[index].values) {
      const double stretch = (half ? axis.half_stretch : axis.stretch)[node];
      // A node on a free surface has only the half of its cell that lies below.
      const double share = axis.free_surface && !half && node == axis.first ? 0.5 : 1;
      weight /=
          static_cast<float>(share * axis.spacing * std::pow(stretch, axis.staggered() ? 1 : 2));
      ++node;
    }
  }
  return delta;
}

}  // namespace outboard::seismic
