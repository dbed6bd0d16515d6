#include "seismic/solver/domain.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "seismic/solver/stencil.hpp"

namespace outboard::seismic {
namespace {

using std::numbers::pi;

std::int64_t nodes_before(const Job& job, int axis) {
  return axis == z_axis && job.free_surface ? job.order / 2 : job.absorbing;
}

Axis make_axis(const Job& job, int index, const Index& model_shape, const Speeds& speeds) {
  Axis axis{.spacing = job.spacing[index],
            .first = nodes_before(job, index),
            .last = nodes_before(job, index) + model_shape[index] - 1,
            .free_surface = index == z_axis && job.free_surface,
            .nodes_per_wavelength = speeds.slowest / job.frequency / job.spacing[index]};
  const Edge low = axis.free_surface ? Edge() : make_edge(job, speeds, index, 0, job.absorbing);
  const Edge high = make_edge(job, speeds, index, 1, job.absorbing);
  const auto at = [&](double (Edge::*profile)(double) const, std::int64_t node) {
    return node < axis.first ? (low.*profile)(static_cast<double>(axis.first - node))
                             : (high.*profile)(static_cast<double>(node - axis.last));
  };

  const std::vector<double> weights = second_difference(job.order);
  for (std::int64_t node = 0; node <= axis.last + job.absorbing; ++node) {
    const double stretch = at(&Edge::stretch, node);
    const double curvature = 1 / std::pow(stretch * axis.spacing, 2);
    // The potential gives an outgoing wave of zero frequency no curvature on this very grid.
    const auto relative_wave = [&](std::int64_t other) {
      return std::sqrt(stretch / at(&Edge::stretch, other)) *
             std::exp(at(&Edge::loss, node) - at(&Edge::loss, other));
    };
    double difference = 0;
    for (int k = 1; k <= job.order / 2; ++k)
      difference += weights[k] * (relative_wave(node - k) + relative_wave(node + k) - 2);
    axis.stretch.push_back(stretch);
    axis.curvature.push_back(curvature);
    axis.potential.push_back(-curvature * difference);
    axis.damping.push_back(at(&Edge::loss_per_cell, node) / (stretch * axis.spacing));
  }
  return axis;
}

}  // namespace

Edge make_edge(const Job& job, const Speeds& speeds, int axis, int side, std::int64_t cells) {
  // The grid must carry 2.7 times the peak frequency: 6.7 nodes per peak wavelength at order 8.
  const double nodes_needed =
      2.7 * 2 * pi / std::sqrt(squared_wavenumber(second_difference(job.order), pi));
  const double nodes = speeds.slowest_on_face[axis][side] / job.frequency / job.spacing[axis];
  return {axis == z_axis && job.free_surface ? Edge::Kind::floor : Edge::Kind::side, cells,
          nodes / nodes_needed};
}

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
