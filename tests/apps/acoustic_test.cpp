#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "exact.hpp"
#include "shots.hpp"
#include "workspace.hpp"

namespace outboard::seismic {
namespace {

using testing::Each;
using testing::Lt;

/// Against the wave in a uniform space, less that of the source's image if there is a free surface.
std::vector<double> errors_in_uniform_model(const Changes& changes) {
  const Plan plan = Workspace().plan(changes);
  const Job& job = plan.job;
  const Point source = job.sources.points[0];
  return errors(first_shot(plan), [&](std::int64_t trace, std::int64_t sample) {
    const Point receiver = job.receivers.points[trace];
    const auto from_depth = [&](double z) {
      const double distance =
          std::hypot(receiver[0] - source[0], receiver[1] - source[1], receiver[2] - z);
      return exact_wave(job.rank, plan.speeds.slowest, job.frequency, distance,
                        static_cast<double>(sample) * job.sample);
    };
    return from_depth(source[2]) - (job.free_surface ? from_depth(-source[2]) : 0);
  });
}

TEST(Acoustic, MatchesTheExactWaveIn3DEdgeReflectionsIncluded) {
  EXPECT_THAT(
      errors_in_uniform_model(
          {{"model.vp", "2000"},
           {"model.shape", "[41, 31, 46]"},
           {"model.spacing", "[12.5, 15, 10]"},
           {"time.duration", "1.5"},
           {"source.frequency", "12"},
           {"source.positions", "[[203, 187.5, 245.1]]"},
           {"receivers.positions",
            "[[0, 0, 0], [500, 450, 450], [300, 180, 240], [497, 3, 221.7], [206, 190, 15]]"}}),
      Each(Lt(0.015)));
}

TEST(Acoustic, MatchesTheImageSourceUnderAFreeSurface) {
  EXPECT_THAT(errors_in_uniform_model(
                  {{"model.shape", "[31, 31, 21]"},
                   {"model.spacing", "[10, 10, 10]"},
                   {"model.free_surface", "true"},
                   {"time.duration", "0.4"},
                   {"source.positions", "[[150, 154, 13]]"},
                   {"receivers.positions",
                    "[[150, 150, 200], [20, 45, 77.7], [260, 150, 4], [250, 250, 10]]"}}),
              Each(Lt(0.015)));
  EXPECT_THAT(
      errors_in_uniform_model(
          {{"model.free_surface", "true"}, {"solver.order", "12"}, {"time.duration", "0.8"}}),
      Each(Lt(0.015)));
}

// At the last receiver, a whole echo would be sixty times what the ghost leaves of the direct wave.
TEST(Acoustic, TheFloorsEchoIsFaintBesideAGhostedWave) {
  Changes job{{"model.shape", "[121, 61]"},
              {"model.free_surface", "true"},
              {"time.duration", "2.5"},
              {"source.positions", "[[100, 10]]"},
              {"receivers.positions", "[[300, 10], [800, 10], [1100, 10]]"}};
  EXPECT_THAT(errors_in_uniform_model(job), Each(Lt(0.01)));
  EXPECT_THAT(warnings_about(Workspace().plan(job)), testing::IsEmpty());
  job["model.absorbing"] = "80";
  EXPECT_THAT(errors_in_uniform_model(job), Each(Lt(0.002)));
}

TEST(Acoustic, EdgesThatEchoAreWarnedOfWithTheCellsThatCureThem) {
  for (const char* surface : {"false", "true"}) {
    Changes job{{"model.shape", "[551, 21]"},
                {"model.free_surface", surface},
                {"time.duration", "4"},
                {"source.frequency", "8"},
                {"source.positions", "[[0, 20]]"},
                {"receivers.positions", "[[5500, 20]]"}};
    const std::vector<std::string> warnings = warnings_about(Workspace().plan(job));
    ASSERT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("the edges may echo")));
    EXPECT_GT(errors_in_uniform_model(job)[0], 0.03);
    job["model.absorbing"] =
        std::to_string(std::stoi(warnings[0].substr(warnings[0].rfind('=') + 1)));
    EXPECT_LT(errors_in_uniform_model(job)[0], 0.03) << warnings[0];
  }
}

TEST(Acoustic, EdgesAbsorbAGrazingWaveAtAnyResolution) {
  for (const int nodes : {12, 20, 30}) {
    const double spacing = 150.0 / nodes;
    EXPECT_THAT(
        errors_in_uniform_model(
            {{"model.shape", fmt::format("[{}, {}]", 8 * nodes + 1, 3 * nodes + 1)},
             {"model.spacing", fmt::format("[{0}, {0}]", spacing)},
             {"time.duration", "3"},
             {"source.positions", "[[0, 0]]"},
             {"receivers.positions", "[[150, 0], [603, 2], [1200, 0], [1200, 450], [0, 450]]"}}),
        Each(Lt(0.03)))
        << nodes;
  }
}

TEST(Acoustic, AnInterfaceReflectsAsItsImpedancesSay) {
  const Plan plan =
      Workspace().plan({{"model.vp", "[{ top = 0, speed = 1500 }, { top = 755, speed = 2500 }]"},
                        {"model.shape", "[61, 181]"},
                        {"model.spacing", "[5, 5]"},
                        {"time.duration", "1.2"},
                        {"source.positions", "[[150, 50]]"},
                        {"receivers.positions", "[[150, 200]]"}});
  // The interface lies midway between the last slow node and the first fast one.
  const double path = 2 * 752.5 - 50 - 200, coefficient = (2500. - 1500) / (2500 + 1500);
  Gather echo = first_shot(plan);
  std::fill_n(echo.values.begin(), 200, 0);
  EXPECT_THAT(errors(echo,
                     [&](std::int64_t, std::int64_t sample) {
                       return coefficient *
                              exact_wave(2, 1500, 10, path, static_cast<double>(sample) * 0.004);
                     }),
              Each(Lt(0.1)));
}

TEST(Acoustic, SourceAndReceiverCanChangePlacesInAnyModel) {
  const Workspace workspace;
  std::vector<float> speeds;
  for (int i = 0; i < 41 * 31; ++i) speeds.push_back(static_cast<float>(1500 + i * 7919 % 1000));
  workspace.write("vp.npy", npy_file("<f4", "(41, 31)", float32_bytes(speeds), true));
  const char* pair = "[[3, 14], [397.5, 296]]";
  const Plan plan = workspace.plan({{"model.vp", "'vp.npy'"},
                                    {"model.free_surface", "true"},
                                    {"time.duration", "1"},
                                    {"source.positions", pair},
                                    {"receivers.positions", pair}});
  Solver solver(plan);
  const Gather there = shoot(solver, 0), back = shoot(solver, 1);
  EXPECT_LT(errors(there, [&](std::int64_t, std::int64_t sample) { return back.at(sample, 0); })[1],
            1e-4);
}

TEST(Acoustic, AShotIsTheSameAfterOthersAndInBatches) {
  const Workspace workspace;
  const Plan alone = workspace.plan({{"source.positions", "[[200, 100]]"}});
  const Gather expected = first_shot(alone);
  const std::int64_t compilations = counters().compilations;

  const Plan second = workspace.plan({{"source.positions", "[[33, 47], [200, 100]]"}});
  Solver solver(second, 1);
  ASSERT_GT(second.steps, 64);
  shoot(solver, 0);
  std::vector<double> fractions;
  const Gather gather =
      solver.shoot(1, [&](double fraction) { fractions.push_back(fraction); }).gathers[0];
  EXPECT_EQ(gather.values, expected.values);
  EXPECT_LE(counters().compilations, compilations + 1);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.back(), 1);
}

TEST(Acoustic, StaysStableOverALongRecord) {
  for (const Changes& changes :
       std::vector<Changes>{{{"solver.order", "2"}},
                            {{"model.free_surface", "true"}, {"model.absorbing", "6"}},
                            {{"solver.order", "16"}, {"source.frequency", "2"}}}) {
    Changes job = changes;
    job.insert({{"model.vp", "[{ top = 0, speed = 1500 }, { top = 150, speed = 4500 }]"},
                {"time.duration", "20"},
                {"time.sample", "0.02"}});
    const Plan plan = Workspace().plan(job);
    const std::vector<float> values = first_shot(plan).values;
    EXPECT_LT(std::abs(values.back()), 0.002 * std::ranges::max(values)) << changes.begin()->first;
  }
}

}  // namespace
}  // namespace outboard::seismic
