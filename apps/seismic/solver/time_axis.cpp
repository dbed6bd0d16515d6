#include "seismic/solver/time_axis.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

// With u[n] even in n, the sum over n of J(2n, 2t / dt) u[n] turns cos(W n dt) into cos(w t), where
// w = (2 / dt) sin(W dt / 2) and J is Bessel's function. The weights die out just after n = t / dt.
// Before that they oscillate ever faster, and can be tapered away once they outrun the wavelet.
// For values at n + 1/2, the same holds of J(2n + 1, 2t / dt).

namespace outboard::seismic {
namespace {

using std::numbers::pi;

/// The length of the taper, in radians of the wavelet's highest frequency.
constexpr double taper_radians = 24;

/// In peak periods. At time 0 the wavelet is already a thousandth of its peak, and to start there
/// would send out a click, whose short waves the edges cannot absorb.
constexpr double lead_in = 0.35;

/// Rises from 0 to 1 with two continuous derivatives.
double smooth_step(double x) {
  x = std::clamp(x, 0.0, 1.0);
  return x * x * x * (10 + x * (6 * x - 15));
}

}  // namespace

TimeAxis::TimeAxis(double frequency, double stable_step)
    : frequency_(frequency),
      step_(std::min(0.98 * stable_step, 0.05 / frequency)),
      band_(2 * std::asin(pi * 3.5 * frequency * step_)) {}

double TimeAxis::wavelet(double step, bool integrated) const {
  const double period = frequency_ * step_;  // of a step, in peak periods
  if (step * period > 3 + lead_in) return 0;
  constexpr int per_peak_frequency = 16;
  double sum = 0;
  for (int i = 1; i < 5 * per_peak_frequency; ++i) {
    const double frequency = static_cast<double>(i) / per_peak_frequency;
    const double advance = 2 * std::asin(pi * frequency * period);
    const double phase = advance * step - 2 * pi * frequency * (1 + lead_in);
    sum += frequency * frequency * std::exp(-frequency * frequency) *
           (integrated ? std::sin(phase) / (2 * pi * frequency * frequency_) : std::cos(phase));
  }
  return 4 * std::numbers::inv_sqrtpi * sum / per_peak_frequency;
}

double TimeAxis::start() const { return -lead_in / frequency_; }

double TimeAxis::taper_start(double time) const {
  return (time - start()) / step_ * std::cos(band_) - taper_radians / band_;
}

std::int64_t TimeAxis::first_step(double time) const {
  return static_cast<std::int64_t>(std::max(taper_start(time), 0.0));
}

std::int64_t TimeAxis::end_step(double time) const {
  const double steps = (time - start()) / step_;
  return static_cast<std::int64_t>(std::min(steps + 3.5 * std::cbrt(steps) + 4, 1e18));
}

Weights TimeAxis::weights(double time, bool half_step) const {
  const std::int64_t first = first_step(time), end = end_step(time);

  // Miller's recurrence runs down from where the functions vanish, and gives them up to a factor.
  const double argument = 2 * (time - start()) / step_;
  const double from = taper_start(time);
  std::vector<double> bessel(2 * (end - first));
  double above = 0, current = 1e-200, total = 0;
  for (std::int64_t order = 2 * end + 3; order >= 2 * first; --order) {
    const double below = 2 * static_cast<double>(order + 1) / argument * current - above;
    above = current;
    current = below;
    if (order >= 2 * end) continue;
    const double taper =
        from > 0 ? smooth_step((static_cast<double>(order) / 2 - from) * band_ / taper_radians) : 1;
    // Every step but the first stands for its negative too.
    bessel[order - 2 * first] = current * taper / (order == 0 ? 2 : 1);
    if (order % 2 == 0) total += bessel[order - 2 * first];
  }

  Weights weights{.first = first};
  for (std::size_t i = half_step ? 1 : 0; i < bessel.size(); i += 2)
    weights.values.push_back(static_cast<float>(bessel[i] / total));
  return weights;
}

}  // namespace outboard::seismic
