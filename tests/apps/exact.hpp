#pragma once

#include <cmath>
#include <numbers>

namespace outboard::seismic {

inline double ricker(double frequency, double time) {
  const double square = std::pow(std::numbers::pi * (frequency * time - 1), 2);
  return (1 - 2 * square) * std::exp(-square);
}

/// The wave from a Ricker source in a uniform space of two or three dimensions.
inline double exact_wave(int rank, double speed, double frequency, double distance, double time) {
  const double delay = distance / speed;
  if (rank == 3) return ricker(frequency, time - delay) / (4 * std::numbers::pi * distance);
  if (time <= delay) return 0;
  // The convolution with 1 / (2 pi sqrt(t² - delay²)), where t = delay * cosh(angle).
  constexpr int pieces = 200;
  const double from = std::acosh(std::fmax((time - 2.5 / frequency) / delay, 1));
  const double step = (std::acosh(time / delay) - from) / pieces;
  double sum = 0;
  for (int i = 0; i < pieces; ++i)
    sum += ricker(frequency, time - delay * std::cosh(from + (i + 0.5) * step));
  return sum * step / (2 * std::numbers::pi);
}

}  // namespace outboard::seismic
