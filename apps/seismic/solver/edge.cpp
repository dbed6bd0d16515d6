#include "seismic/solver/edge.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace outboard::seismic {
namespace {

/// A multiple of a power of the depth, where that is 1 at the far end.
struct Term {
  double size = 0;
  double power = 1;

  [[nodiscard]] double at(double fraction) const { return size * std::pow(fraction, power); }
  [[nodiscard]] double slope(double fraction) const {
    return size * power * std::pow(fraction, power - 1);
  }
};

struct Profile {
  double margin;  ///< By which the widened cells stay finer than the waves need.
  double ramp;    ///< The share of the edge over which they widen, and the power of its onset.
  double onset;
  Term extra;  ///< Deeper in, the short waves have died out, so the cells can widen further.
  Term gentle_loss;
  Term last_loss;
};

/// For each kind of edge. The first two minimise the reflection of a Ricker wavelet from forty
/// cells at order 8, for 11 to 28 nodes in a wavelength.
constexpr std::array<Profile, 3> profiles{{
    {1.067, 0.02, 1.375, {0.225, 10.5}, {0.757, 5.97}, {1.23, 24.3}},
    {1.364, 0.068, 2.23, {0.394, 5.09}, {2.07, 4.64}, {1.99, 17.2}},
    {1.067, 0.06, 2.2, {0.225, 10.5}, {1.0, 5.97}, {1.5, 24.3}},
}};

const Profile& profile_of(Edge::Kind kind) { return profiles[static_cast<std::size_t>(kind)]; }

/// A thicker edge can afford to absorb more.
double strength(double cells) { return std::pow(cells / 40, 0.25); }

}  // namespace

Edge::Edge(Kind kind, std::int64_t cells, double surplus)
    : kind_(kind), cells_(static_cast<double>(cells)), surplus_(surplus) {}

double Edge::stretch(double depth) const {
  if (depth <= 0 || cells_ == 0) return 1;
  const Profile& profile = profile_of(kind_);
  const double fraction = std::min(depth / cells_, 1.0);
  // A thin edge has no room to widen much, since a sudden change would itself reflect. A thick one
  // has no need to, and so carries more of the highest frequencies.
  const double margin = profile.margin * std::clamp(strength(cells_), 1.0, 1.3);
  const double widest = std::clamp(surplus_ / margin, 1.0, std::exp(std::min(cells_ / 12, 20.0)));
  const double ramp = std::pow(fraction / (profile.ramp * (1 + std::log(widest))), profile.onset);
  const double extra = std::pow(std::min(surplus_, 1.0), 8) * std::min(cells_ / 20, 1.0) *
                       profile.extra.at(fraction);
  return std::pow(widest, 1 - std::exp(-ramp)) * (1 + extra);
}

double Edge::loss(double depth) const {
  if (depth <= 0 || cells_ == 0) return 0;
  if (depth > cells_) return loss(cells_) + (depth - cells_) * loss_per_cell(cells_);
  const Profile& profile = profile_of(kind_);
  const double fraction = depth / cells_;
  return strength(cells_) * (profile.gentle_loss.at(fraction) + profile.last_loss.at(fraction));
}

double Edge::loss_per_cell(double depth) const {
  if (depth <= 0 || cells_ == 0) return 0;
  const Profile& profile = profile_of(kind_);
  const double fraction = std::min(depth / cells_, 1.0);
  const double slope = profile.gentle_loss.slope(fraction) + profile.last_loss.slope(fraction);
  return std::min(strength(cells_) * slope / cells_, 1.5);
}

double Edge::thickness() const {
  constexpr int pieces = 40;
  double sum = 0;
  for (int i = 0; i < pieces; ++i) sum += stretch((i + 0.5) / pieces * cells_);
  return sum / pieces * cells_;
}

}  // namespace outboard::seismic
