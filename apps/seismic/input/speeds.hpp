#pragma once

#include <array>
#include <string>

#include "seismic/input/job.hpp"
#include "seismic/input/model.hpp"

namespace outboard::seismic {

/// What the solver must know of a model's speeds before it loads them, in m/s.
struct Speeds {
  /// On the low and the high face of each axis.
  using Faces = std::array<std::array<double, 2>, 3>;

  double unit = 1;     ///< Of the values of vp.
  double slowest = 0;  ///< Of any wave, in any direction.
  double fastest = 0;
  double stepping = 0;  ///< Which limits the step. A contrast in density raises it above `fastest`.
  Faces slowest_on_face{};
  Faces slowest_p_on_face{};
  Faces fastest_on_face{};  ///< For an elastic model only.
  bool solid_top = false;   ///< Whether vs is above zero anywhere at z = 0.
};

/// "the values range from 1 to 2".
std::string range_text(double least, double most);

/// Reads the whole model of vp, and refuses it unless its values are speeds in a known unit.
Speeds survey_speeds(const Model& model, const Job& job);

}  // namespace outboard::seismic
