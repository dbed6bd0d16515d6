#include "transform/tile_in_time.hpp"

#include "helpers/program.hpp"
#include "helpers/surroundings.hpp"
#include "ir/traverse.hpp"
#include "transform/bin_points.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;

Program to_tile_in_time(const std::string& step) {
  return well_formed(R"(program loop ieee scalar steps: i64 scalar nx: i64 scalar ny: i64
    scalar depth: i64 scalar front: i64 scalar strip: i64
    buffer u: f64[3, nx, ny] strides(400, 20, 1) halo(0, 2, 2) ring(3)
    buffer v: f64[nx, ny] strides(20, 1) halo(2, 2) buffer w: f64[nx, ny] strides(20, 1) halo(2, 2)
    buffer i: i64[9] buffer j: i64[9] buffer wavelet: f64[steps, 9] buffer trace: f64[steps, 9]
    do { for t in 0..steps { )" +
                     step + "} }");
}

std::string sweep(const char* store, int margin = 0) {
  return fmt::format("for x in {0}..nx - {0} parallel {{ for y in 0..ny parallel {{ {1} }} }} ",
                     margin, store);
}

const std::string wave = sweep(
    "u[t + 1, x, y] = (u[t, x - 2, y] + u[t, x + 2, y] + u[t, x, y - 1] + u[t, x, y + 1]) * "
    "f64(0.3) - u[t - 1, x, y]");

Outcome<Skewing> skewing_of(const Program& program, std::size_t axes) {
  return find_skewing(program, named(program, "t"), axes);
}

Program tiled(const Program& program, std::size_t axes) {
  return tile_in_time(program, *skewing_of(program, axes),
                      {named(program, "depth"), named(program, "front"), named(program, "strip")});
}

void expect_the_same_bits(const Program& before, const Program& after) {
  EXPECT_EQ(occurrences(after, "pipelined"), 1);
  for (const Scalars& sizes : {Scalars{7, 11, 9, 3, 2, 4},
                               {7, 7, 13, 2, 1, 1},
                               {5, 6, 5, 9, 50, 50},
                               {6, 13, 7, 1, 3, 2},
                               {9, 5, 5, 4, 5, 3},
                               {0, 5, 5, 2, 2, 2}}) {
    EXPECT_TRUE(keeps_values(before, after, sizes));
    EXPECT_TRUE(compiles_faithfully(after, sizes));
  }
}

TEST(TileInTime, SkewsEachAxisByTheStencilsRadius) {
  const Program before = to_tile_in_time(wave);
  const Skewing skewing = *skewing_of(before, 2);
  EXPECT_EQ(skewing.axes[0].skew, 2);
  EXPECT_EQ(skewing.axes[1].skew, 1);
  for (const std::size_t axes : {1, 2}) expect_the_same_bits(before, tiled(before, axes));
}

TEST(TileInTime, ShiftsSweepsThatFeedEachOther) {
  const Program before = to_tile_in_time(sweep("v[x, y] add= w[x + 1, y] - w[x, y - 2]") +
                                         sweep("w[x, y] add= v[x + 2, y] - v[x - 1, y + 1]", 1));
  const Skewing skewing = *skewing_of(before, 2);
  EXPECT_THAT(skewing.axes[0].shifts, ElementsAre(0, 2));
  EXPECT_THAT(skewing.axes[1].shifts, ElementsAre(0, 2));
  EXPECT_EQ(skewing.axes[0].skew, 3);
  expect_the_same_bits(before, tiled(before, 2));
}

TEST(TileInTime, TakesBinnedSourcesAndReceiversInside) {
  const Program before = to_tile_in_time(wave + R"(
    for source in 0..9 { u[t + 1, i[source] + 1, j[source]] add= wavelet[t, source] }
    for receiver in 0..9 parallel {
      trace[t, receiver] = u[t + 1, j[receiver], i[receiver]] - u[t, j[receiver] + 1, i[receiver] + 1] })");
  EXPECT_THAT(refusal_of(skewing_of(before, 1)),
              HasSubstr("statement 2 of loop t is not a fixed box"));
  for (const std::size_t axes : {1, 2}) {
    Program binned = before;
    for (const char* points : {"source", "receiver"}) {
      binned = *bin_points(binned, named(binned, "t"), named(binned, points), axes);
    }
    expect_the_same_bits(before, tiled(binned, axes));
  }
}

TEST(TileInTime, NeedsEveryAwait) {
  const Program whole = tiled(to_tile_in_time(wave), 2);
  const int awaits = occurrences(whole, "await");
  ASSERT_GT(awaits, 0);
  for (int dropped = 0; dropped < awaits; ++dropped) {
    Program broken = whole;
    int seen = 0;
    broken.body = rewrite(whole.body, [&](const Stmt& stmt) {
      return stmt.as<Await>() != nullptr && seen++ == dropped ? Body{} : Body{stmt};
    });
    const State start(whole, {7, 11, 9, 3, 2, 4});
    EXPECT_THAT(message_of(Error::Kind::internal, [&] { interpreted(broken, start); }),
                HasSubstr("race on u["));
  }
}

TEST(TileInTime, RefusesADependenceAtAnyDistance) {
  EXPECT_THAT(
      refusal_of(skewing_of(to_tile_in_time(sweep("u[t + 1, x, y] = u[t, nx - 1 - x, y]")), 1)),
      HasSubstr("the read of u[t, nx - 1 - x, y] conflicts with the write of u[t + 1, x, "
                "y] at any distance along axis 0"));
  EXPECT_THAT(refusal_of(skewing_of(to_tile_in_time(wave + "check t < 5, \"\""), 1)),
              HasSubstr("not a plain serial loop"));
}

}  // namespace
}  // namespace outboard::transform
