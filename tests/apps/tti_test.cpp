#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "exact.hpp"
#include "shots.hpp"
#include "workspace.hpp"

namespace outboard::seismic {
namespace {

using std::numbers::pi;
using testing::Each;
using testing::Lt;

Changes tti(Changes changes) {
  changes.insert({{"solver.physics", "'tti'"}, {"model.epsilon", "0.2"}, {"model.delta", "0.2"}});
  return changes;
}

/// With epsilon = delta = 0.2, shrinking the space across the axis makes the medium isotropic.
std::vector<double> errors_in_elliptical_model(const Changes& changes, const Point& axis) {
  const Plan plan = Workspace().plan(tti(changes));
  const Job& job = plan.job;
  const Point source = job.sources.points[0];
  return errors(first_shot(plan), [&](std::int64_t trace, std::int64_t sample) {
    const auto from_depth = [&](double depth) {
      const auto [x, y, z] = job.receivers.points[trace];
      const Point apart{x - source[0], y - source[1], z - depth};
      const double along = apart[0] * axis[0] + apart[1] * axis[1] + apart[2] * axis[2];
      const double across = std::pow(std::hypot(apart[0], apart[1], apart[2]), 2) - along * along;
      return exact_wave(job.rank, 1500, job.frequency, std::sqrt(along * along + across / 1.4),
                        static_cast<double>(sample) * job.sample) /
             std::pow(1.4, (job.rank - 1) / 2.0);
    };
    return from_depth(source[2]) - (job.free_surface ? from_depth(-source[2]) : 0);
  });
}

TEST(Tti, MatchesTheExactEllipticalWaveIn2DEdgeReflectionsIncluded) {
  EXPECT_THAT(errors_in_elliptical_model(
                  {{"model.theta", "-30"},
                   {"time.duration", "1.5"},
                   {"source.positions", "[[143, 118]]"},
                   {"receivers.positions", "[[0, 0], [400, 255], [305, 14.2], [60, 300]]"}},
                  {-0.5, 0, std::sqrt(0.75)}),
              Each(Lt(0.015)));
  EXPECT_THAT(errors_in_elliptical_model({{"model.free_surface", "true"},
                                          {"time.duration", "1.5"},
                                          {"source.positions", "[[143, 13]]"},
                                          {"receivers.positions", "[[400, 255], [390, 14.2]]"}},
                                         {0, 0, 1}),
              Each(Lt(0.015)));
}

TEST(Tti, MatchesTheExactEllipticalWaveIn3D) {
  EXPECT_THAT(errors_in_elliptical_model(
                  {{"model.theta", "0.7"},
                   {"model.phi", "2"},
                   {"model.angle_units", "'radians'"},
                   {"model.shape", "[25, 17, 21]"},
                   {"model.spacing", "[12.5, 14, 12]"},
                   {"model.absorbing", "20"},
                   {"source.positions", "[[43, 56, 65]]"},
                   {"receivers.positions", "[[280, 200, 230], [203, 139, 11], [20, 190, 200]]"}},
                  {std::sin(0.7) * std::cos(2), std::sin(0.7) * std::sin(2), std::cos(0.7)}),
              Each(Lt(0.015)));
}

/// Tilts that jump about from node to node.
std::string rough_tilt(const Workspace& workspace) {
  std::vector<float> degrees(41 * 31);
  for (std::size_t n = 0; n < degrees.size(); ++n)
    degrees[n] = static_cast<float>(n * n * 7919 % 181) - 90;
  workspace.write("theta.npy", npy_file("<f4", "(41, 31)", float32_bytes(degrees)));
  return "'theta.npy'";
}

TEST(Tti, AnIsotropicMediumIsAcousticWhateverItsTilt) {
  const Workspace workspace;
  Changes job{{"model.vp", "[{ top = 0, speed = 1500 }, { top = 200, speed = 1900 }]"},
              {"solver.order", "20"},
              {"model.free_surface", "true"}};
  const Plan acoustic = workspace.plan(job);
  job.insert(
      {{"model.epsilon", "0"}, {"model.delta", "0"}, {"model.theta", rough_tilt(workspace)}});
  EXPECT_THAT(errors(first_shot(workspace.plan(tti(job))), first_shot(acoustic)), Each(Lt(0.01)));
}

/// Along a ray at an angle from the axis: the front is the envelope of the plane waves.
double group_speed(double epsilon, double delta, double ray) {
  double slowness = 0;
  for (int n = 0; n <= 900; ++n) {
    const double angle = n * pi / 1800, sum = 1 + 2 * epsilon * std::pow(std::sin(angle), 2);
    const double root =
        std::sqrt(sum * sum - 2 * (epsilon - delta) * std::pow(std::sin(2 * angle), 2));
    slowness = std::max(slowness, std::cos(angle - ray) / std::sqrt((sum + root) / 2));
  }
  return 1500 / slowness;
}

TEST(Tti, TravelsAtThomsensSpeedsWithLittleFalseShear) {
  const std::vector<double> rays{0, pi / 6, pi / 4, pi / 3, pi / 2};
  std::string receivers;
  for (const double ray : rays) {
    for (const double r : {200, 600})
      receivers +=
          fmt::format("[{}, {}], ", 100 + r * std::sin(ray + 0.15), 100 + r * std::cos(ray + 0.15));
  }
  const Plan plan = Workspace().plan(tti({{"model.epsilon", "0.25"},
                                          {"model.delta", "-0.05"},
                                          {"model.theta", "0.15"},
                                          {"model.angle_units", "'radians'"},
                                          {"model.shape", "[76, 76]"},
                                          {"time.duration", "1.5"},
                                          {"time.sample", "0.0005"},
                                          {"source.positions", "[[300, 300], [100, 100]]"},
                                          {"receivers.positions", "[" + receivers + "]"}}));
  Solver solver(plan);
  shoot(solver, 0);  // which must leave the medium as it was
  const Gather gather = shoot(solver, 1);
  const auto peak = [&](std::int64_t trace, std::int64_t from) {
    std::int64_t best = from;
    for (std::int64_t k = from; k < gather.samples(); ++k) {
      if (std::abs(gather.at(k, trace)) > std::abs(gather.at(best, trace))) best = k;
    }
    return best;
  };
  for (std::int64_t n = 0; n < std::ssize(rays); ++n) {
    const double seconds = static_cast<double>(peak(2 * n + 1, 0) - peak(2 * n, 0)) * 0.0005;
    EXPECT_NEAR(400 / seconds / group_speed(0.25, -0.05, rays[n]), 1, 0.005) << rays[n];
    EXPECT_LT(std::abs(gather.at(peak(2 * n, 900), 2 * n)),
              0.03 * gather.at(peak(2 * n, 0), 2 * n));
  }
}

TEST(Tti, StaysStableWhereTheTiltJumps) {
  const Workspace workspace;
  for (const auto& [cells, delta] :
       {std::pair{"0", "0.3"}, {"0", "-0.1"}, {"4", "0.3"}, {"20", "0"}}) {
    const Plan plan = workspace.plan(tti({{"model.epsilon", "0.3"},
                                          {"model.delta", delta},
                                          {"model.theta", rough_tilt(workspace)},
                                          {"model.free_surface", "true"},
                                          {"model.absorbing", cells},
                                          {"time.duration", "20"},
                                          {"time.sample", "0.016"}}));
    const std::vector<float> values = first_shot(plan).values;
    const std::span all(values);
    EXPECT_LT(std::ranges::max(all.last(500)), 1.5 * std::ranges::max(all.first(500))) << cells;
  }
}

}  // namespace
}  // namespace outboard::seismic
