#pragma once

#include <cstdint>

#include "seismic/solver/footprint.hpp"

namespace outboard::seismic {

/// Relates the solver's steps to true time, so that the length of a step costs no accuracy.
///
/// Leapfrog has one error: what it computes at the frequency W is the exact solution at the
/// frequency (2 / dt) sin(W dt / 2). So the wavelet goes in with its spectrum warped, and the
/// traces come out through the inverse warp, which resamples them as well.
class TimeAxis {
 public:
  /// `frequency` is the wavelet's peak. The step is just below `stable_step`, or finer if the
  /// wavelet needs it.
  TimeAxis(double frequency, double stable_step);

  [[nodiscard]] double step() const { return step_; }
  /// The time of step 0, which is a little before 0.
  [[nodiscard]] double start() const;
  /// What to inject at a step for a Ricker wavelet that peaks at 1 / frequency, or for its
  /// integral over time.
  [[nodiscard]] double wavelet(double step, bool integrated = false) const;

  /// The steps from `first_step(time)` to just before `end_step(time)` give the value at `time`.
  /// Neither decreases with time.
  [[nodiscard]] std::int64_t first_step(double time) const;
  [[nodiscard]] std::int64_t end_step(double time) const;
  /// With `half_step`, for values that are each of half a step later.
  [[nodiscard]] Weights weights(double time, bool half_step = false) const;

 private:
  [[nodiscard]] double taper_start(double time) const;

  double frequency_;
  double step_;
  double band_;  ///< The phase by which the wavelet's highest frequency advances in a step.
};

}  // namespace outboard::seismic
