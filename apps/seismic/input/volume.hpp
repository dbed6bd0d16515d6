#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "common/interrupt.hpp"
#include "seismic/geometry.hpp"

namespace outboard::seismic {

/// A property held whole in memory, for work that needs several of them at the same node.
struct Volume {
  Index shape{};
  std::vector<float> values;  ///< In C order.

  explicit Volume(const Index& nodes) : shape(nodes), values(nodes[0] * nodes[1] * nodes[2]) {}

  /// Beyond the model, its outermost values repeat.
  [[nodiscard]] std::int64_t offset(const Index& node) const {
    std::int64_t result = 0;
    for (const int axis : {x_axis, y_axis, z_axis})
      result = result * shape[axis] + std::clamp<std::int64_t>(node[axis], 0, shape[axis] - 1);
    return result;
  }
  double operator[](const Index& node) const { return values[offset(node)]; }
};

inline Index shifted(Index node, int axis, std::int64_t by) {
  node[axis] += by;
  return node;
}

template <class Visitor>
void for_each_node(const Index& shape, const Visitor& visit) {
  for (std::int64_t x = 0; x < shape[x_axis]; ++x) {
    app::check_interrupt();
    for (std::int64_t y = 0; y < shape[y_axis]; ++y) {
      for (std::int64_t z = 0; z < shape[z_axis]; ++z) visit(Index{x, y, z});
    }
  }
}

}  // namespace outboard::seismic
