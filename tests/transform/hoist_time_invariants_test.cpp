#include "transform/hoist_time_invariants.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program with_time_invariants(const char* body) {
  return well_formed(fmt::format(R"(program array ieee scalar n: i64 scalar steps: i64
    buffer u: f32[n] buffer c: f32[n] do {{ for t in 0..steps {{ {} }} }})",
                                 body));
}

TEST(HoistTimeInvariants, ShiftedCopiesShareOneArray) {
  const Program before = with_time_invariants(
      "map (x in 1..n - 1) u[x] = u[x] * sin(c[x - 1]) + u[x - 1] * sin(c[x + 1])");
  const Program after = hoist_time_invariants(before, 50);
  EXPECT_EQ(occurrences(after, "sin("), 1);
  EXPECT_EQ(occurrences(after, "alloc"), 1);
  for (const Scalars& sizes : {Scalars{9, 3}, {3, 1}, {1, 2}, {0, 2}, {9, 0}}) {
    EXPECT_TRUE(keeps_values(before, after, sizes));
  }
}

TEST(HoistTimeInvariants, AFormulaMayUseNoAxis) {
  const Program before = with_time_invariants("map (x in 0..n) u[x] = u[x] * sin(c[0])");
  const Program after = hoist_time_invariants(before, 50);
  EXPECT_THAT(print(after), HasSubstr("u[x] * invariant[]"));
  EXPECT_TRUE(keeps_values(before, after, {5, 2}));
  EXPECT_TRUE(keeps_values(before, after, {0, 2}));
}

TEST(HoistTimeInvariants, LeavesWhatChangesOrIsCheap) {
  for (const char* body :
       {"map (x in 0..n) u[x] = u[x] * (c[x] + c[x])",
        "map (x in 0..n) u[x] = sin(c[x]) c[0] = u[1]",
        "map (x in 0..n) u[x] = sin(c[x] + cast(f32, t))", "map (x in t..n) u[x] = sin(c[x])",
        "let k = t map (x in 0..n) u[x] = sin(c[k])"}) {
    const Program before = with_time_invariants(body);
    EXPECT_EQ(print(hoist_time_invariants(before, 50)), print(before));
  }
}

}  // namespace
}  // namespace outboard::transform
