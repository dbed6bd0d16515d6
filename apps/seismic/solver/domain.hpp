#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "seismic/geometry.hpp"
#include "seismic/input/job.hpp"
#include "seismic/input/speeds.hpp"
#include "seismic/solver/edge.hpp"

namespace outboard::seismic {

/// One axis of the grid that the solver works on: the model's nodes, with edges on both sides.
///
/// Where the cells of an edge are g times as wide, the solver holds v = u / sqrt(g), which turns
/// the second derivative into `curvature` * (second difference of v) + `potential` * v, at no cost
/// in memory. The potential also matches the damping, so that a wave that meets an edge head on is
/// not reflected at any frequency. A staggered scheme has no need of either: it holds the fields
/// themselves, and divides each difference by g.
struct Axis {
  double spacing = 1;
  std::int64_t first = 0;           ///< The model's first node.
  std::int64_t last = 0;            ///< The model's last node.
  bool free_surface = false;        ///< Whether the nodes before `first` mirror those after it.
  double nodes_per_wavelength = 0;  ///< At the peak frequency and the slowest speed.
  Edge low, high;

  /// For each node.
  std::vector<double> stretch;       ///< g
  std::vector<double> half_stretch;  ///< g half a cell on, for a staggered scheme only.
  std::vector<double> curvature;     ///< 1 / m²
  std::vector<double> potential;     ///< 1 / m²
  std::vector<double> damping;       ///< Nepers per metre; the equation's is the sum over the axes.

  [[nodiscard]] std::int64_t size() const { return std::ssize(stretch); }
  [[nodiscard]] bool staggered() const { return !half_stretch.empty(); }
  /// A profile of the edges, at or between nodes.
  [[nodiscard]] double at(double (Edge::*profile)(double) const, double node) const;
};

struct Domain {
  int rank = 2;
  std::array<Axis, 3> axes;

  [[nodiscard]] Index shape() const { return {axes[0].size(), axes[1].size(), axes[2].size()}; }
};

/// The weights of the second difference along an axis that the job's scheme amounts to.
std::vector<double> second_difference_of(const Job& job);

/// The order of the first differences that TTI nests. Above 8 they take minutes to compile, so
/// there only the isotropic part of the scheme has the job's order.
int nested_order(const Job& job);

/// The nodes above a free surface, which is as far as one step reaches.
int mirrored_nodes(const Job& job);

/// The edge on the low (0) or the high (1) side of an axis.
Edge make_edge(const Job& job, const Speeds& speeds, int axis, int side, std::int64_t cells);

/// The shape that `make_domain` will give.
Index shape_with_edges(const Job& job, const Index& model_shape);

Domain make_domain(const Job& job, const Index& model_shape, const Speeds& speeds);

/// The longest leapfrog step, in seconds, that is stable at this speed.
double stable_step(const Job& job, const Domain& domain, double fastest);

}  // namespace outboard::seismic
