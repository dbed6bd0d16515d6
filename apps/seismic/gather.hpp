#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "seismic/geometry.hpp"
#include "seismic/physics.hpp"

namespace outboard::seismic {

/// The traces of one shot.
struct Gather {
  int rank = 2;
  std::int64_t shot = 1;  ///< Counted from 1.
  Component component = Component::pressure;
  Point source{};
  std::span<const Point> receivers;
  double interval = 0;        ///< Seconds between samples; the first is at time 0.
  std::vector<float> values;  ///< [sample, receiver]

  [[nodiscard]] std::int64_t traces() const { return std::ssize(receivers); }
  [[nodiscard]] std::int64_t samples() const { return std::ssize(values) / traces(); }
  [[nodiscard]] float at(std::int64_t sample, std::int64_t trace) const {
    return values[sample * traces() + trace];
  }
};

}  // namespace outboard::seismic
