#include "transform/fold_ring.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program with_ring(const std::string& step, const char* after = "", int length = 3) {
  return well_formed(fmt::format(R"(program array ieee scalar first: i64 scalar end: i64
    buffer u: f32[{0}, 5] strides(7, 1) halo(0, 1) ring({0}) buffer a: f32[5]
    do {{ for t in first..end {{ {1} }} {2} }})",
                                 length, step, after));
}

Outcome<Program> folded(const Program& program) {
  return fold_ring(program, named(program, "u"), named(program, "t"));
}

const std::string leapfrog = "map (x in 0..5) u[t + 1, x] = u[t, x - 1] - u[t - 1, x] ";

TEST(FoldRing, LeavesEveryLevelRightAfterAnyNumberOfSteps) {
  for (const int length : {2, 3, 4}) {
    const Program before =
        with_ring(fmt::format("a[0] add= u[t - {0}, 1] map (x in 0..5) u[t + 1, x] = u[t, x{1}] - "
                              "u[t - {0}, x] * a[x] u[t + 1, 2] add= a[1]",
                              length - 2, length > 2 ? " + 1" : ""),
                  "", length);
    const Program after = *folded(before);
    EXPECT_TRUE(after.buffers[0].layout.ring->fold);
    for (const double first : {-4, 0, 1}) {
      for (int steps = -1; steps < 27; ++steps) {
        ASSERT_TRUE(keeps_values(before, after, {first, first + steps})) << steps;
      }
    }
  }
}

TEST(FoldRing, RefusesWhereTheOldestLevelIsStillNeeded) {
  const std::pair<Program, const char*> cases[]{
      {with_ring("map (x in 0..5) u[t + 1, x] = u[t - 1, x + 1]"),
       "the write of u[t + 1, x] would conflict with the read of u[t - 1, x + 1]"},
      {with_ring(leapfrog + "a[0] = u[t - 1, 0]"), "conflict with the read of u[t - 1, 0]"},
      {with_ring("a[0] = u[t + 1, 0] " + leapfrog), "conflict with the read of u[t + 1, 0]"},
      {with_ring(leapfrog + "a[0] = u[0, 0]"), "conflict with the read of u[0, 0]"},
      {with_ring(leapfrog + "u[t, 0] = a[0]"), "conflict with the write of u[t, 0]"},
      {with_ring("map (x in 1..5) u[t + 1, x] = a[x]"),
       "does not begin by assigning a whole level"},
      {with_ring("map (x in 0..5) u[2 * t, x] = a[x]"), "do not rise step by step"},
      {with_ring(leapfrog, "a[0] = u[0, 0]"), "the read of u[0, 0] is outside loop t"},
      {*folded(with_ring(leapfrog)), "not a parameter with an unfolded ring"},
  };
  for (const auto& [program, reason] : cases)
    EXPECT_THAT(refusal_of(folded(program)), HasSubstr(reason));
}

}  // namespace
}  // namespace outboard::transform
