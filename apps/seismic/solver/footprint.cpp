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

Weights weights_along(const Axis& axis, double coordinate) {
  const double index = static_cast<double>(axis.first) + coordinate / axis.spacing;
  if (std::abs(index - std::round(index)) < 1e-4)
    return {.first = std::llround(index), .values = {1}};

  // A window of this radius and shape is good to 0.3% up to 2.2 times the peak frequency.
  const double spare_band = std::max(pi - 2 * pi * 2.2 / axis.nodes_per_wavelength, 1.0);
  const int radius = std::max(static_cast<int>(std::ceil(6 / spare_band)), 3);
  const double shape = radius * spare_band;

  const std::int64_t start = static_cast<std::int64_t>(std::floor(index)) - radius + 1;
  std::vector<double> sinc(2 * radius);
  for (int k = 0; k < 2 * radius; ++k) {
    const double distance = static_cast<double>(start + k) - index;
    sinc[k] = std::sin(pi * distance) / distance *
              bessel_of_root(shape * shape * (1 - std::pow(distance / radius, 2)));
  }
  const double total = std::reduce(sinc.begin(), sinc.end());

  // A node above a free surface holds minus its image; the surface itself, and outside, hold zero.
  Weights weights{.first = std::max(start, axis.free_surface ? axis.first + 1 : 0)};
  weights.values.resize(std::min(start + 2 * radius, axis.size()) - weights.first);
  for (int k = 0; k < 2 * radius; ++k) {
    const bool mirrored = axis.free_surface && start + k < axis.first;
    const std::int64_t node = mirrored ? 2 * axis.first - (start + k) : start + k;
    if (node < weights.first || node >= weights.first + weights.size()) continue;
    const double weight = sinc[k] / total * std::sqrt(axis.stretch[node]);
    weights.values[node - weights.first] += static_cast<float>(mirrored ? -weight : weight);
  }
  return weights;
}

}  // namespace

Footprint footprint_of(const Point& position, const Domain& domain) {
  return {weights_along(domain.axes[x_axis], position[x_axis]),
          weights_along(domain.axes[y_axis], position[y_axis]),
          weights_along(domain.axes[z_axis], position[z_axis])};
}

Footprint delta_at(const Point& position, const Domain& domain) {
  Footprint delta = footprint_of(position, domain);
  for (const int index : axes_of(domain.rank)) {
    const Axis& axis = domain.axes[index];
    std::int64_t node = delta[index].first;
    for (float& weight : delta[index].values) {
      weight /= static_cast<float>(axis.spacing * std::pow(axis.stretch[node++], 2));
    }
  }
  return delta;
}

}  // namespace outboard::seismic
