#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "seismic/geometry.hpp"
#include "seismic/input/job.hpp"
#include "seismic/input/speeds.hpp"

namespace outboard::seismic {

/// One axis of the grid that the solver works on: the model's nodes, with edges on both sides.
///
/// A sponge absorbs well only if it is several wavelengths thick, and forty cells of a fine grid
/// are not. So the cells of an edge widen until the slowest wave there is just resolved. Where they
/// are g times as wide, the solver holds v = u / sqrt(g), which turns the second derivative into
/// `curvature` * (second difference of v) + `potential` * v, at no cost in memory.
struct Axis {
  double spacing = 1;
  std::int64_t first = 0;           ///< The model's first node.
  std::int64_t last = 0;            ///< The model's last node.
  bool free_surface = false;        ///< Whether the nodes before `first` mirror those after it.
  double nodes_per_wavelength = 0;  ///< At the peak frequency and the slowest speed.

  /// For each node.
  std::vector<double> stretch;    ///< g
  std::vector<double> curvature;  ///< 1 / m²
  std::vector<double> potential;  ///< 1 / m²
  std::vector<double> damping;    ///< 1 / s; the equation's is the sum over the axes.

  [[nodiscard]] std::int64_t size() const { return std::ssize(stretch); }
};

struct Domain {
  int rank = 2;
  int order = 8;
  std::array<Axis, 3> axes;

  [[nodiscard]] Index shape() const { return {axes[0].size(), axes[1].size(), axes[2].size()}; }
};

/// The shape that `make_domain` will give.
Index shape_with_edges(const Job& job, const Index& model_shape);

Domain make_domain(const Job& job, const Index& model_shape, const Speeds& speeds);

/// The longest leapfrog step, in seconds, that is stable at this speed.
double stable_step(const Domain& domain, double fastest);

}  // namespace outboard::seismic
