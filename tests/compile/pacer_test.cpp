#include "compile/pacer.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <vector>

#include "compile/tile_sizes.hpp"

namespace outboard::compile {
namespace {

using ir::Pace;
using ir::TimeLoopState;

const Machine server{.l2_bytes = 1 << 20, .l3_bytes = 32 << 20};

TimeLoopState cube(std::int64_t side, std::int64_t steps) {
  return {.steps = steps,
          .tiled_axes = 2,
          .front_extent = side,
          .strip_extent = side,
          .row_extent = side,
          .front_skew = 4,
          .strip_skew = 4,
          .point_bytes = 16};
}

/// The answers for a whole run. The time of a step is made up: no code runs.
std::vector<Pace> answers(TimeLoopState loop,
                          const std::function<double(const Pace&)>& step_seconds) {
  Pacer pacer(server, 2);
  std::vector<Pace> result;
  for (double seconds = 0; loop.steps_done < loop.steps;) {
    const Pace pace = result.emplace_back(pacer.next(loop, seconds));
    EXPECT_GT(std::min({pace.steps, pace.depth, pace.front, pace.strip, pace.block}), 0);
    seconds = step_seconds(pace) * static_cast<double>(pace.steps);
    loop.steps_done += pace.steps;
  }
  return result;
}

TEST(TileSizes, FollowTheCaches) {
  const Machine small{.l2_bytes = 256 << 10, .l3_bytes = 4 << 20};
  const Pace large_tiles = estimate_tiles(cube(512, 100), server, 2)[0];
  const Pace small_tiles = estimate_tiles(cube(512, 100), small, 2)[0];
  EXPECT_GE(large_tiles.depth, 4);
  EXPECT_LT(small_tiles.depth, large_tiles.depth);
}

TEST(TileSizes, LeaveRoomForEveryThread) {
  const TimeLoopState plane{.steps = 1000,
                            .tiled_axes = 1,
                            .front_extent = 1000,
                            .strip_extent = 1,
                            .row_extent = 300,
                            .front_skew = 4,
                            .point_bytes = 16};
  const Pace few = estimate_tiles(plane, server, 2)[0];
  const Pace many = estimate_tiles(plane, server, 16)[0];
  EXPECT_LT(many.depth, few.depth);
  EXPECT_GE(many.steps, 16 * many.depth);
}

TEST(Pacer, KeepsTheEstimateAndTheChangesThatAreFaster) {
  const Pace other = estimate_tiles(cube(512, 500), server, 2).at(1);
  const auto seconds = [&](const Pace& pace) {
    const double by_front = pace.front == 4 * other.front   ? 0.8
                            : pace.front == 2 * other.front ? 0.9
                                                            : 1;
    return (pace.block == other.block ? 0.05 : 0.07) * by_front;
  };
  const Pace last = answers(cube(512, 500), seconds).back();
  EXPECT_EQ(last.block, other.block);
  EXPECT_EQ(last.front, 4 * other.front);
  EXPECT_EQ(last.strip, other.strip);
  EXPECT_EQ(last.depth, other.depth);
}

TEST(Pacer, TriesNothingInAShortRun) {
  const Pace start = estimate_tiles(cube(512, 24), server, 2)[0];
  for (const Pace& pace : answers(cube(512, 24), [](const Pace&) { return 0.1; })) {
    EXPECT_EQ(pace.block, start.block);
    EXPECT_EQ(pace.strip, start.strip);
  }
}

TEST(Pacer, TakesATinyGridInOneTile) {
  const std::vector<Pace> all = answers(cube(10, 100), [](const Pace&) { return 1e-6; });
  ASSERT_EQ(all.size(), 1);
  EXPECT_GE(all[0].front, 10 + 4 * 100);
}

TEST(Pacer, IsAskedAFewTimesASecondWithoutTiles) {
  const std::vector<Pace> all = answers({.steps = 10'000}, [](const Pace&) { return 1e-3; });
  EXPECT_LT(all.size(), 50);
  for (const Pace& pace : all) EXPECT_LT(pace.steps, 300);
}

}  // namespace
}  // namespace outboard::compile
