#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "seismic/geometry.hpp"
#include "seismic/solver/domain.hpp"

namespace outboard::seismic {

/// Weights on consecutive nodes, or on consecutive steps.
struct Weights {
  std::int64_t first = 0;
  std::vector<float> values;

  [[nodiscard]] std::int64_t size() const { return std::ssize(values); }
};

/// What a field is above a free surface: minus or plus its mirror image, or neither.
enum class Image : std::uint8_t { odd, even, none };

/// Where a field's values lie.
struct Lattice {
  std::array<bool, 3> half{};  ///< For each axis, whether they are half a cell beyond the nodes.
  Image image = Image::odd;
};

/// The nodes that stand for a position. A node's weight is the product of one from each axis.
using Footprint = std::array<Weights, 3>;

/// Along an axis where the position lies on a node, that node alone. Between nodes, a sinc in a
/// Kaiser window over 6 to 12 of them, since linear weights would lose several percent of a wave.
/// Where that would need an image that the field lacks, a polynomial through the nodes below.
Footprint footprint_of(const Point& position, const Domain& domain, const Lattice& lattice = {});

/// A unit delta function on the same nodes: the transpose of sampling, so reciprocity is exact.
Footprint delta_at(const Point& position, const Domain& domain, const Lattice& lattice = {});

inline std::int64_t node_count(const Footprint& footprint) {
  return footprint[x_axis].size() * footprint[y_axis].size() * footprint[z_axis].size();
}

}  // namespace outboard::seismic
