#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "exact.hpp"
#include "seismic/solver/footprint.hpp"
#include "seismic/solver/stencil.hpp"
#include "seismic/solver/time_axis.hpp"
#include "workspace.hpp"

namespace outboard::seismic {
namespace {

using std::numbers::pi;
using testing::DoubleNear;
using testing::Pointwise;

TEST(Stencil, HasTheTextbookWeights) {
  EXPECT_THAT(second_difference(2), Pointwise(DoubleNear(1e-15), {-2., 1.}));
  EXPECT_THAT(second_difference(8),
              Pointwise(DoubleNear(1e-15), {-205. / 72, 8. / 5, -1. / 5, 8. / 315, -1. / 560}));
}

TEST(Domain, TheStableStepIsCourantsAtOrderTwo) {
  const Plan plan = Workspace().plan(
      {{"solver.order", "2"}, {"model.spacing", "[30, 40]"}, {"model.absorbing", "0"}});
  EXPECT_NEAR(stable_step(plan.job, plan.domain, 1500), 24. / 1500, 1e-9);
}

// u'' + w² u = wavelet is what every mode of the grid obeys. After the wavelet it rings as
// A(w) sin(w (t - 1 / f)) / w, with A the wavelet's spectrum.
TEST(TimeAxis, LeapfrogGivesAnOscillatorsExactMotion) {
  constexpr double frequency = 10;
  for (const double stable : {0.0002, 0.001, 1.0}) {
    const TimeAxis time(frequency, stable);
    const double dt = time.step();
    for (const double ratio : {0.3, 1.0, 2.0, 2.5}) {
      const double w = 2 * pi * frequency * ratio;
      std::vector<double> u{0, dt * dt * time.wavelet(0)};
      for (std::int64_t n = 1; n < time.end_step(6); ++n) {
        u.push_back(2 * u[n] - u[n - 1] +
                    dt * dt * (time.wavelet(static_cast<double>(n)) - w * w * u[n]));
      }
      const double amplitude =
          2 / std::sqrt(pi) * ratio * ratio / frequency * std::exp(-ratio * ratio) / w;
      for (const double t : {0.25, 0.333, 1.0, 2.0001, 6.0}) {
        const Weights weights = time.weights(t);
        double value = 0;
        for (std::int64_t i = 0; i < weights.size(); ++i)
          value += weights.values[i] * u[weights.first + i];
        EXPECT_NEAR(value / amplitude, std::sin(w * (t - 1 / frequency)), 0.005)
            << dt << " " << ratio << " " << t;
      }
    }
  }
}

TEST(TimeAxis, AtShortStepsTheWaveletIsRickers) {
  const TimeAxis time(10, 1e-5);
  for (const double step : {0, 4000, 10204, 15000, 40000}) {
    EXPECT_NEAR(time.wavelet(step), ricker(10, time.start() + step * time.step()), 1e-6);
  }
}

TEST(Footprint, IsOneNodeOnANode) {
  const Footprint footprint = footprint_of({120, 0, 70}, Workspace().plan().domain);
  EXPECT_EQ(node_count(footprint), 1);
  EXPECT_EQ(footprint[x_axis].first, 52);
  EXPECT_EQ(footprint[z_axis].first, 47);
}

TEST(Footprint, SamplesAWaveBetweenNodesAndBesideAFreeSurface) {
  for (const double nodes : {7, 10, 30}) {
    const Domain domain =
        Workspace()
            .plan({{"model.vp", std::to_string(100 * nodes)}, {"model.free_surface", "true"}})
            .domain;
    const double wavenumber = 2 * 2 * pi / nodes;  // per node, at twice the peak frequency
    for (const double depth : {0.25, 1.5, 2.9, 14.5}) {
      const Weights weights = footprint_of({0, 0, 10 * depth}, domain)[z_axis];
      double value = 0;
      for (std::int64_t i = 0; i < weights.size(); ++i) {
        const auto below_surface =
            static_cast<double>(weights.first + i - domain.axes[z_axis].first);
        EXPECT_GT(below_surface, 0);
        value += weights.values[i] * std::sin(wavenumber * below_surface);
      }
      EXPECT_NEAR(value, std::sin(wavenumber * depth), 0.003) << nodes << " " << depth;
    }
  }
}

}  // namespace
}  // namespace outboard::seismic
