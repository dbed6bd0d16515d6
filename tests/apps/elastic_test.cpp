#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "exact.hpp"
#include "exact_elastic.hpp"
#include "shots.hpp"
#include "workspace.hpp"

namespace outboard::seismic {
namespace {

using testing::Each;
using testing::Lt;

Changes operator|(Changes changes, const Changes& defaults) {
  changes.insert(defaults.begin(), defaults.end());
  return changes;
}

Changes rock() {
  return {{"solver.physics", "'elastic'"},
          {"model.vp", "2600"},
          {"model.vs", "1500"},
          {"model.density", "2200"},
          {"time.duration", "1"},
          {"source.positions", "[[143, 118]]"},
          {"receivers.positions", "[[0, 0], [400, 190], [305, 14.2], [60, 300]]"},
          {"receivers.components", "['pressure', 'vx', 'vz']"}};
}

Changes lossy() {
  return {{"solver.physics", "'viscoelastic'"}, {"model.qp", "20"}, {"model.qs", "12"}};
}

Changes in_3d() {
  return {{"model.shape", "[25, 17, 21]"},
          {"model.spacing", "[12.5, 14, 12]"},
          {"model.absorbing", "20"},
          {"time.duration", "0.45"},
          {"source.positions", "[[43, 56, 65]]"},
          {"receivers.positions", "[[230, 170, 200], [203, 139, 31]]"},
          {"receivers.components", "['pressure', 'vx', 'vy', 'vz']"}};
}

Changes pushed(const char* direction) {
  return {{"source.type", "'force'"}, {"source.direction", direction}};
}

std::vector<double> errors_of(const Changes& changes,
                              Gather (*exact)(const Job&, Component) = exact_in_whole_space) {
  const Plan plan = Workspace().plan(changes);
  std::vector<double> all;
  for (const Gather& gather : all_components(plan)) {
    for (const double error : errors(gather, exact(plan.job, gather.component)))
      all.push_back(error);
  }
  return all;
}

TEST(Elastic, MatchesTheExactWavesIn2DEdgeReflectionsIncluded) {
  EXPECT_THAT(errors_of(rock()), Each(Lt(0.03)));
  EXPECT_THAT(errors_of(pushed("[-1, 2]") | rock()), Each(Lt(0.03)));
}

TEST(Elastic, MatchesTheExactWavesIn3D) {
  EXPECT_THAT(errors_of(pushed("[1, -2, 2]") | in_3d() | rock()), Each(Lt(0.03)));
}

TEST(Viscoelastic, MatchesTheExactWavesIn2D) {
  EXPECT_THAT(errors_of(pushed("[-1, 2]") | lossy() | rock()), Each(Lt(0.03)));
}

TEST(Viscoelastic, MatchesTheExactWavesIn3D) {
  EXPECT_THAT(errors_of(lossy() | in_3d() | rock()), Each(Lt(0.03)));
}

TEST(Elastic, ConvergesOnLambsProblem) {
  const auto worst_error = [](int nodes) {
    const Changes surface{{"model.free_surface", "true"},
                          {"model.shape", fmt::format("[41, {}]", nodes + 1)},
                          {"model.spacing", fmt::format("[10, {}]", 150. / nodes)},
                          {"time.duration", "0.6"},
                          {"source.type", "'force'"},
                          {"source.positions", "[[50, 0]]"},
                          {"receivers.positions", "[[350, 0], [350, 63]]"},
                          {"receivers.components", "['vx', 'vz']"}};
    return std::ranges::max(errors_of(surface | rock(), exact_in_half_space));
  };
  EXPECT_LT(worst_error(30), 0.07);
  EXPECT_LT(worst_error(60), 0.03);
}

TEST(Elastic, AFluidIsAcoustic) {
  const Changes sea{{"model.vp", "[{ top = 0, speed = 1500 }, { top = 200, speed = 1900 }]"},
                    {"model.free_surface", "true"},
                    {"time.duration", "0.8"},
                    {"source.positions", "[[143, 13]]"},
                    {"receivers.positions", "[[0, 6], [400, 255], [305, 20]]"}};
  const Workspace workspace;
  const Changes fluid{{"solver.physics", "'elastic'"}, {"model.vs", "0"}, {"model.density", "1"}};
  EXPECT_THAT(errors(first_shot(workspace.plan(fluid | sea)), first_shot(workspace.plan(sea))),
              Each(Lt(0.02)));
}

TEST(Elastic, TheSeaFloorReflectsAsItsImpedancesSay) {
  const auto layers = [](double above, double below) {
    return fmt::format("[{{ top = 0, value = {} }}, {{ top = 755, value = {} }}]", above, below);
  };
  const Plan plan = Workspace().plan(Changes{{"model.vp", layers(1500, 2600)},
                                             {"model.vs", layers(0, 1500)},
                                             {"model.density", layers(1000, 2200)},
                                             {"model.shape", "[61, 181]"},
                                             {"model.spacing", "[5, 5]"},
                                             {"time.duration", "1.2"},
                                             {"source.positions", "[[150, 50]]"},
                                             {"receivers.positions", "[[150, 200]]"}} |
                                     rock());
  const double path = 2 * 752.5 - 50 - 200, coefficient = (2.6 * 2.2 - 1.5) / (2.6 * 2.2 + 1.5);
  Gather echo = first_shot(plan);
  std::fill_n(echo.values.begin(), 200, 0);
  EXPECT_THAT(errors(echo,
                     [&](std::int64_t, std::int64_t sample) {
                       return coefficient *
                              exact_wave(2, 1500, 10, path, static_cast<double>(sample) * 0.004);
                     }),
              Each(Lt(0.06)));
}

/// Fluids and solids of all weights side by side, under a free surface.
Changes rubble(const Workspace& workspace) {
  std::vector<float> vp, vs, density;
  for (int n = 0; n < 41 * 31; ++n) {
    vp.push_back(static_cast<float>(2000 + n * 7919 % 1000));
    vs.push_back(n * 104729 % 11 < 2 && n % 31 > 3
                     ? 0
                     : vp.back() * static_cast<float>(0.4 + 0.05 * (n % 9)));
    density.push_back(static_cast<float>(n * 31337 % 13 == 0 ? 200 : 2000 + n % 900));
  }
  const auto file = [&](const std::string& name, const std::vector<float>& values) {
    workspace.write(name, npy_file("<f4", "(41, 31)", float32_bytes(values)));
    return "'" + name + "'";
  };
  return Changes{{"model.vp", file("vp.npy", vp)},
                 {"model.vs", file("vs.npy", vs)},
                 {"model.density", file("density.npy", density)},
                 {"model.free_surface", "true"},
                 {"source.type", "'force'"},
                 {"receivers.components", "['vx', 'vz']"}} |
         rock();
}

TEST(Elastic, AForceAndAGeophoneCanChangePlacesInAnyModel) {
  const Workspace workspace;
  const char* pair = "[[3, 0], [397.5, 296]]";
  const Plan plan = workspace.plan(
      Changes{{"source.positions", pair}, {"receivers.positions", pair}} | rubble(workspace));
  Solver solver(plan, 1);
  const Gather there = solver.shoot(0, [](double) {}).gathers[1];
  const Gather back = solver.shoot(1, [](double) {}).gathers[1];
  EXPECT_LT(errors(there, [&](std::int64_t, std::int64_t sample) { return back.at(sample, 0); })[1],
            1e-3);
}

// The explosion's moment is vp² times the wavelet's second integral, and strains the receiver as
// a force there compresses the source.
TEST(Elastic, AnExplosionOnTheSurfaceIsReciprocalToAHydrophoneThere) {
  const Workspace workspace;
  const Changes land = Changes{{"model.free_surface", "true"}} | rock();
  const Gather motion = first_shot(workspace.plan(Changes{{"source.positions", "[[50, 0]]"},
                                                          {"receivers.positions", "[[350, 95]]"},
                                                          {"receivers.components", "'vz'"}} |
                                                  land));
  const Gather pressure =
      first_shot(workspace.plan(Changes{{"source.type", "'force'"},
                                        {"source.positions", "[[350, 95]]"},
                                        {"receivers.positions", "[[50, 0]]"},
                                        {"receivers.components", "'pressure'"}} |
                                land));
  const double vp = 2600, bulk = 2200 * (vp * vp - 1500 * 1500);
  Gather acceleration = motion;
  const auto v = [&](std::int64_t k) { return motion.at(std::clamp<std::int64_t>(k, 0, 250), 0); };
  for (std::int64_t k = 0; k < motion.samples(); ++k)
    acceleration.values[k] = (8 * (v(k + 1) - v(k - 1)) - (v(k + 2) - v(k - 2))) / (12 * 0.004F);
  EXPECT_THAT(
      errors(acceleration,
             [&](std::int64_t, std::int64_t k) { return -vp * vp / bulk * pressure.at(k, 0); }),
      Each(Lt(0.01)));
}

/// The RMS of the last tenth of the record over that of the second.
double fading(const Changes& changes, const Workspace& workspace) {
  const Plan plan = workspace.plan(
      Changes{{"time.duration", "20"},
              {"time.sample", "0.016"},
              {"receivers.positions", "{ first = [0, 0], last = [400, 300], count = 11 }"}} |
      changes);
  const std::vector<float> values = first_shot(plan).values;
  const std::size_t tenth = values.size() / 10;
  double early = 0, late = 0;
  for (std::size_t k = 0; k < tenth; ++k) {
    early += std::pow(values[tenth + k], 2);
    late += std::pow(values[9 * tenth + k], 2);
  }
  return std::sqrt(late / early);
}

TEST(Elastic, KeepsItsEnergyInAClosedBoxAndLosesItThroughEdges) {
  const Workspace workspace;
  const Changes model = rubble(workspace);
  EXPECT_NEAR(fading(Changes{{"model.absorbing", "0"}} | model, workspace), 1, 0.2);
  EXPECT_LT(fading(Changes{{"model.absorbing", "5"}} | model, workspace), 0.5);
}

}  // namespace
}  // namespace outboard::seismic
