#include "seismic/solver/domain.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "seismic/solver/stencil.hpp"

namespace outboard::seismic {
namespace {

using std::numbers::pi;

std::int64_t nodes_before(const Job& job, int axis) {
  return axis == z_axis && job.free_surface ? mirrored_nodes(job) : job.absorbing;
}

/// What gives an outgoing wave of zero frequency no curvature on this very grid.
double potential_at(const Axis& axis, double node, const std::vector<double>& weights) {
  const double stretch = axis.at(&Edge::stretch, node);
  const auto relative_wave = [&](double other) {
    return std::sqrt(stretch / axis.at(&Edge::stretch, other)) *
           std::exp(axis.at(&Edge::loss, node) - axis.at(&Edge::loss, other));
  };
  double difference = 0;
  for (int k = 1; k < std::ssize(weights); ++k)
    difference += weights[k] * (relative_wave(node - k) + relative_wave(node + k) - 2);
  return -difference / std::pow(stretch * axis.spacing, 2);
}

/// The stretch at every half cell from node 0 on. A scheme of first differences takes its own
/// difference of the position for it, so that a uniform slope comes out right.
std::vector<double> stretches(const Axis& axis, std::int64_t nodes, const Job& job) {
  std::vector<double> stretch(2 * nodes);
  if (job.physics == Physics::acoustic) {
    for (std::int64_t half = 0; half < 2 * nodes; ++half)
      stretch[half] = axis.at(&Edge::stretch, static_cast<double>(half) / 2);
    return stretch;
  }
  constexpr int pieces = 4;
  std::vector<double> position{0};  // from `order` half cells before node 0
  for (std::int64_t half = -job.order; half < 2 * nodes + job.order; ++half) {
    double sum = 0;
    for (int i = 0; i < pieces; ++i)
      sum += axis.at(&Edge::stretch, (static_cast<double>(half) + (i + 0.5) / pieces) / 2);
    position.push_back(position.back() + sum / pieces / 2);
  }
  const bool staggered = is_elastic(job.physics);
  const std::vector<double> weights =
      staggered ? staggered_difference(job.order) : first_difference(nested_order(job));
  for (std::int64_t half = 0; half < 2 * nodes; ++half) {
    for (std::int64_t k = 0; k < std::ssize(weights); ++k) {
      const std::int64_t at = job.order + half, reach = 2 * k + (staggered ? 1 : 2);
      stretch[half] += weights[k] * (position[at + reach] - position[at - reach]);
    }
  }
  return stretch;
}

Axis make_axis(const Job& job, int index, const Index& model_shape, const Speeds& speeds) {
  Axis axis{.spacing = job.spacing[index],
            .first = nodes_before(job, index),
            .last = nodes_before(job, index) + model_shape[index] - 1,
            .free_surface = index == z_axis && job.free_surface,
            .nodes_per_wavelength = speeds.slowest / job.frequency / job.spacing[index],
            .high = make_edge(job, speeds, index, 1, job.absorbing)};
  if (!axis.free_surface) axis.low = make_edge(job, speeds, index, 0, job.absorbing);

  const std::int64_t nodes = axis.last + 1 + job.absorbing;
  const std::vector<double> stretch = stretches(axis, nodes, job);
  const std::vector<double> weights = second_difference(job.order);
  for (std::int64_t node = 0; node < nodes; ++node) {
    const auto position = static_cast<double>(node);
    const double width = stretch[2 * node] * axis.spacing;
    axis.stretch.push_back(stretch[2 * node]);
    if (is_elastic(job.physics)) axis.half_stretch.push_back(stretch[2 * node + 1]);
    axis.curvature.push_back(1 / (width * width));
    axis.potential.push_back(
        job.physics == Physics::acoustic ? potential_at(axis, position, weights) : 0);
    axis.damping.push_back(axis.at(&Edge::loss_per_cell, position) / width);
  }
  return axis;
}

}  // namespace

double Axis::at(double (Edge::*profile)(double) const, double node) const {
  const double before = static_cast<double>(first) - node;
  return before > 0 ? (low.*profile)(before) : (high.*profile)(node - static_cast<double>(last));
}

std::vector<double> second_difference_of(const Job& job) {
  return is_elastic(job.physics) ? staggered_difference_twice(job.order)
                                 : second_difference(job.order);
}

int nested_order(const Job& job) { return std::min(job.order, 8); }

int mirrored_nodes(const Job& job) {
  return job.physics == Physics::tti ? std::max(nested_order(job), job.order / 2) : job.order / 2;
}

Edge make_edge(const Job& job, const Speeds& speeds, int axis, int side, std::int64_t cells) {
  // The grid must carry 2.7 times the peak frequency: 6.7 nodes per peak wavelength at order 8.
  const double nodes_needed =
      2.7 * 2 * pi / std::sqrt(squared_wavenumber(second_difference_of(job), pi));
  const double nodes = speeds.slowest_on_face[axis][side] / job.frequency / job.spacing[axis];
  const Edge::Kind kind = job.physics == Physics::tti ? Edge::Kind::gentle_side : Edge::Kind::side;
  return {axis == z_axis && job.free_surface ? Edge::Kind::floor : kind, cells,
          nodes / nodes_needed};
}

Index shape_with_edges(const Job& job, const Index& model_shape) {
  Index shape = model_shape;
  for (const int axis : axes_of(job.rank)) shape[axis] += nodes_before(job, axis) + job.absorbing;
  return shape;
}

Domain make_domain(const Job& job, const Index& model_shape, const Speeds& speeds) {
  Domain domain{.rank = job.rank};
  domain.axes[y_axis].stretch = {1};
  for (const int axis : axes_of(job.rank))
    domain.axes[axis] = make_axis(job, axis, model_shape, speeds);
  return domain;
}

double stable_step(const Job& job, const Domain& domain, double fastest) {
  const double shortest_wave = squared_wavenumber(second_difference_of(job), pi);
  double eigenvalue = 0;
  for (const int index : axes_of(domain.rank)) {
    const Axis& axis = domain.axes[index];
    double largest = 0;
    for (std::int64_t node = 0; node < axis.size(); ++node) {
      largest = std::max(largest, axis.curvature[node] * shortest_wave - axis.potential[node]);
    }
    eigenvalue += largest;
  }
  // The edges of TTI have no potential to bound them by, and add up to a tenth to the eigenvalue.
  if (job.physics == Physics::tti) eigenvalue *= 1.15;
  return 2 / (fastest * std::sqrt(eigenvalue));
}

}  // namespace outboard::seismic
