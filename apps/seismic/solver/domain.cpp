#include "seismic/solver/domain.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "seismic/solver/stencil.hpp"

// The numbers in the two profiles minimise the worst reflection from 40-cell edges, at 10 and 24
// nodes per wavelength, of waves that meet them head on and waves that run along them.

namespace outboard::seismic {
namespace {

using std::numbers::pi;

std::int64_t nodes_before(const Job& job, int axis) {
  return axis == z_axis && job.free_surface ? job.order / 2 : job.absorbing;
}

/// How many times as wide as the model's a cell is, `depth` cells into an edge of `cells`.
/// `surplus` is how many times finer the model's grid is than the waves need.
double stretch_at(double depth, double cells, double surplus) {
  // A thin edge has no room to widen much, since a sudden change would itself reflect.
  const double widest = std::clamp(surplus, 1.0, std::exp(cells / 12));
  const double ramp = std::pow(std::min(depth / (3 * (1 + std::log(widest))), 1.0), 0.75);
  // Deeper in, the short waves have died out, so the cells can widen further.
  const double extra = 0.58 * std::pow(std::min(surplus, 1.0), 8) * std::min(cells / 20, 1.0) *
                       std::pow(std::min(depth / cells, 1.0), 3.3);
  return std::pow(widest, std::pow(std::sin(ramp * pi / 2), 2)) * (1 + extra);
}

/// In units of the peak frequency.
double damping_at(double depth, double cells) {
  const double fraction = std::min(depth / cells, 1.0);
  return (1.7 * std::pow(fraction, 3.6) + 8.5 * std::pow(fraction, 28)) * 40 / cells;
}

Axis make_axis(const Job& job, int index, const Index& model_shape, const Speeds& speeds) {
  Axis axis{.spacing = job.spacing[index],
            .first = nodes_before(job, index),
            .last = nodes_before(job, index) + model_shape[index] - 1,
            .free_surface = index == z_axis && job.free_surface};
  const auto nodes_per_wavelength = [&](double speed) {
    return speed / job.frequency / axis.spacing;
  };
  axis.nodes_per_wavelength = nodes_per_wavelength(speeds.slowest);

  const std::vector<double> weights = second_difference(job.order);
  // The grid must carry 2.7 times the peak frequency: 6.7 nodes per peak wavelength at order 8.
  const double nodes_needed = 2.7 * 2 * pi / std::sqrt(squared_wavenumber(weights, pi));
  const auto cells = static_cast<double>(job.absorbing);
  const auto depth_of = [&](std::int64_t node) {
    if (job.absorbing == 0 || (axis.free_surface && node < axis.first)) return 0.0;
    return static_cast<double>(std::max<std::int64_t>({axis.first - node, node - axis.last, 0}));
  };
  const auto stretch_of = [&](std::int64_t node) {
    if (depth_of(node) == 0) return 1.0;
    const double speed = speeds.slowest_on_face[index][node > axis.last ? 1 : 0];
    return stretch_at(depth_of(node), cells, nodes_per_wavelength(speed) / nodes_needed);
  };

  for (std::int64_t node = 0; node <= axis.last + job.absorbing; ++node) {
    const double stretch = stretch_of(node);
    const double curvature = 1 / std::pow(stretch * axis.spacing, 2);
    // The potential is what gives a constant u no curvature on this very grid.
    double difference = 0;
    for (int k = 1; k <= job.order / 2; ++k) {
      difference += weights[k] * (std::sqrt(stretch / stretch_of(node - k)) +
                                  std::sqrt(stretch / stretch_of(node + k)) - 2);
    }
    axis.stretch.push_back(stretch);
    axis.curvature.push_back(curvature);
    axis.potential.push_back(-curvature * difference);
    axis.damping.push_back(depth_of(node) == 0 ? 0
                                               : job.frequency * damping_at(depth_of(node), cells));
  }
  return axis;
}

}  // namespace

Index shape_with_edges(const Job& job, const Index& model_shape) {
  Index shape = model_shape;
  for (const int axis : axes_of(job.rank)) shape[axis] += nodes_before(job, axis) + job.absorbing;
  return shape;
}

Domain make_domain(const Job& job, const Index& model_shape, const Speeds& speeds) {
  Domain domain{.rank = job.rank, .order = job.order};
  domain.axes[y_axis].stretch = {1};
  for (const int axis : axes_of(job.rank))
    domain.axes[axis] = make_axis(job, axis, model_shape, speeds);
  return domain;
}

double stable_step(const Domain& domain, double fastest) {
  const double shortest_wave = squared_wavenumber(second_difference(domain.order), pi);
  double eigenvalue = 0;
  for (const int index : axes_of(domain.rank)) {
    const Axis& axis = domain.axes[index];
    double largest = 0;
    for (std::int64_t node = 0; node < axis.size(); ++node) {
      largest = std::max(largest, axis.curvature[node] * shortest_wave - axis.potential[node]);
    }
    eigenvalue += largest;
  }
  return 2 / (fastest * std::sqrt(eigenvalue));
}

}  // namespace outboard::seismic
