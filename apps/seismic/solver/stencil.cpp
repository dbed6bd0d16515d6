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

/// Of an odd difference whose kth weight, from 0, lies at k + 1, or at k + 1/2 if it is staggered.
std::vector<double> taken_twice(const std::vector<double>& weights, bool staggered) {
  const std::size_t gap = staggered ? 1 : 2;
  std::vector<double> twice(2 * weights.size() - 1 + gap);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    for (std::size_t j = 0; j < weights.size(); ++j) {
      twice[i + j + gap] += weights[i] * weights[j];
      if (i >= j) twice[i - j] -= 2 * weights[i] * weights[j];
    }
  }
  return twice;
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

std::vector<double> staggered_difference(int order) {
  std::vector<double> weights;
  for (int k = 1; k < order; k += 2) {
    double weight = 1.0 / k;
    for (int j = 1; j < order; j += 2) {
      if (j != k) weight *= static_cast<double>(j * j) / (j * j - k * k);
    }
    weights.push_back(weight);
  }
  return weights;
}

std::vector<double> first_difference(int order) {
  const std::vector<double> second = second_difference(order);
  std::vector<double> first(order / 2);
  for (int k = 1; k <= order / 2; ++k) first[k - 1] = second[k] * k / 2;
  return first;
}

std::vector<double> first_difference_twice(int order) {
  return taken_twice(first_difference(order), false);
}

std::vector<double> staggered_difference_twice(int order) {
  return taken_twice(staggered_difference(order), true);
}

double squared_wavenumber(const std::vector<double>& weights, double radians) {
  double sum = 0;
  for (std::size_t k = 1; k < weights.size(); ++k) {
    sum += 4 * weights[k] * std::pow(std::sin(radians * static_cast<double>(k) / 2), 2);
  }
  return sum;
}

int nodes_needed_per_wavelength(const std::vector<double>& weights) {
  int nodes = 4;
  while (dispersion_error(weights, nodes, 10) > 0.03) ++nodes;
  return nodes;
}

}  // namespace outboard::seismic
