#include "seismic/solver/stencil.hpp"

#include <cmath>
#include <numbers>

namespace outboard::seismic {
namespace {

using std::numbers::pi;

/// The relative RMS error of a Ricker wavelet whose frequencies each travel at the grid's speed.
double dispersion_error(const std::vector<double>& weights, double nodes, double wavelengths) {
  double error = 0, energy = 0;
  for (int i = 1; i <= 200; ++i) {
    const double frequency = i / 50.0;  // in peak frequencies
    const double radians = 2 * pi * frequency / nodes;
    const double lag =
        (radians - std::sqrt(squared_wavenumber(weights, radians))) * nodes * wavelengths;
    const double power = std::pow(frequency, 4) * std::exp(-2 * frequency * frequency);
    error += power * (2 - 2 * std::cos(lag));
    energy += power;
  }
  return std::sqrt(error / energy);
}

}  // namespace

std::vector<double> second_difference(int order) {
  const int radius = order / 2;
  std::vector<double> weights(radius + 1);
  double ratio = -1;
  for (int k = 1; k <= radius; ++k) {
    ratio *= -static_cast<double>(radius - k + 1) / (radius + k);
    weights[k] = 2 * ratio / (k * k);
    weights[0] -= 2 * weights[k];
  }
  return weights;
}

double squared_wavenumber(const std::vector<double>& weights, double radians) {
  double sum = 0;
  for (std::size_t k = 1; k < weights.size(); ++k) {
    sum += 4 * weights[k] * std::pow(std::sin(radians * static_cast<double>(k) / 2), 2);
  }
  return sum;
}

int nodes_needed_per_wavelength(int order) {
  const std::vector<double> weights = second_difference(order);
  int nodes = 4;
  while (dispersion_error(weights, nodes, 10) > 0.03) ++nodes;
  return nodes;
}

}  // namespace outboard::seismic
