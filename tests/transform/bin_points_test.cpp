#include "transform/bin_points.hpp"

#include "helpers/program.hpp"
#include "ir/sites.hpp"
#include "transform/place_on_host.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program with_points(const std::string& step) {
  return well_formed(R"(program loop ieee scalar steps: i64 scalar n: i64
    buffer u: f32[6, 6] buffer i: i64[n] buffer j: i64[n] buffer trace: f32[3, n]
    do { for t in 0..steps {)" +
                     step + "} }");
}

Outcome<Program> binned(const Program& program, std::size_t axes) {
  return bin_points(program, named(program, "t"), named(program, "p"), axes);
}

TEST(BinPoints, KeepsTheOrderOfPointsThatShareACell) {
  for (const char* step :
       {"for p in 1..n { u[i[p] + 2, j[p]] = u[i[p] + 2, j[p]] * f32(0.7) + trace[t, p] }",
        "for p in 0..n parallel { trace[t, p] = u[i[p], j[p]] - u[i[p] + 1, j[p]] }"}) {
    const Program before = with_points(step);
    for (const std::size_t axes : {1, 2}) {
      const Program after = *binned(before, axes);
      EXPECT_EQ(parallel_box(*find_loop(after, named(after, "t")).body[0].as<For>()).size(), axes);
      for (const Scalars& sizes : {Scalars{3, 40}, {3, 1}, {3, 0}, {0, 5}}) {
        EXPECT_TRUE(keeps_values(before, after, sizes));
      }
    }
  }
}

TEST(BinPoints, RefusesPointsThatMoveOrMeet) {
  const std::pair<const char*, const char*> cases[]{
      {"for p in 0..n { u[i[p], 0] add= trace[t, p] u[i[p] + 1, 0] add= trace[t, p] }",
       "conflicts with the write of u[cell"},
      {"for p in 0..n { u[i[p], 0] = f32(0) } i[0] = t", "loop p does not load 1 fixed indices"},
      {"for p in 0..n { if p < 2 { u[i[p], 0] = f32(0) } }", "does not load 1 fixed indices"},
      {"for p in 0..t { u[i[p], 0] = f32(0) }", "not a plain statement of top-level loop t"},
  };
  for (const auto& [step, reason] : cases)
    EXPECT_THAT(refusal_of(binned(with_points(step), 1)), HasSubstr(reason));
}

TEST(BinPoints, NeedsTheLoopStage) {
  const Program placed = place_on_host(with_points("for p in 0..n { u[i[p], 0] = f32(0) }"));
  EXPECT_THAT(refusal_of(binned(placed, 1)), HasSubstr("in the loop stage"));
}

}  // namespace
}  // namespace outboard::transform
