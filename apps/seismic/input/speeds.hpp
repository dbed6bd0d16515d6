#pragma once

#include <array>

#include "seismic/input/job.hpp"
#include "seismic/input/model.hpp"

namespace outboard::seismic {

/// What the solver must know of a model's speeds before it loads them, in m/s.
struct Speeds {
  double unit = 1;  ///< Of the model's values.
  double slowest = 0;
  double fastest = 0;
  /// On the low and the high face of each axis.
  std::array<std::array<double, 2>, 3> slowest_on_face{};
};

/// Reads the whole model, and refuses it unless its values are speeds in a known unit.
Speeds survey_speeds(const Model& model, const Job& job);

}  // namespace outboard::seismic
