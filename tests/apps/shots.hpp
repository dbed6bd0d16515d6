#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "seismic/solver/solver.hpp"

namespace outboard::seismic {

inline std::vector<Gather> all_components(const Plan& plan) {
  return Solver(plan).shoot(0, [](double) {}).gathers;
}

inline Gather first_shot(const Plan& plan) { return all_components(plan)[0]; }

inline Gather shoot(Solver& solver, std::int64_t index = 0) {
  return solver.shoot(index, [](double) {}).gathers[0];
}

/// Of each trace, in RMS and relative to `expected(trace, sample)`. Nothing is scaled or shifted.
inline std::vector<double> errors(
    const Gather& gather, const std::function<double(std::int64_t, std::int64_t)>& expected) {
  std::vector<double> result;
  for (std::int64_t trace = 0; trace < gather.traces(); ++trace) {
    double error = 0, energy = 0;
    for (std::int64_t sample = 0; sample < gather.samples(); ++sample) {
      const double value = expected(trace, sample);
      error += std::pow(gather.at(sample, trace) - value, 2);
      energy += value * value;
    }
    result.push_back(std::sqrt(error / energy));
  }
  return result;
}

inline std::vector<double> errors(const Gather& gather, const Gather& expected) {
  return errors(
      gather, [&](std::int64_t trace, std::int64_t sample) { return expected.at(sample, trace); });
}

}  // namespace outboard::seismic
