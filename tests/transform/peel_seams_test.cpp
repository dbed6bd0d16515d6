#include "transform/peel_seams.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(PeelSeams, OnlyTheEndsOfAPeriodicStencilWrapAround) {
  const Program before = over_lists("loop", R"(for i in 0..n parallel {
    a[i] = b[select(i - 2 < 0, i - 2 + n, i - 2)] + b[select(n - 1 < i + 1, i + 1 - n, i + 1)] })");
  const Program after = peel_seams(before);
  EXPECT_EQ(occurrences(after, "b[i_1 - 2] + b[i_1 + 1]"), 1);
  EXPECT_EQ(occurrences(after, "parallel"), 1);
  for (const double n : {2, 3, 9}) EXPECT_TRUE(keeps_values(before, after, {n}));
}

TEST(PeelSeams, ABoundThatOverflowsChangesNothing) {
  const Program before = over_lists("loop", R"(let k = n + 9223372036854775799
    for i in 0..n - 1 parallel { a[i] = b[select(i - 2 < k, i + 1, i)] })");
  EXPECT_EQ(occurrences(peel_seams(before), "for "), 3);
  EXPECT_TRUE(keeps_values(before, peel_seams(before), {8}));
}

TEST(PeelSeams, LeavesAChoiceBetweenUnlikeIndices) {
  const Program program =
      over_lists("loop", "for i in 0..n parallel { a[i] = b[select(i < 2, n - 1 - i, i)] }");
  EXPECT_EQ(occurrences(peel_seams(program), "for "), 1);
}

}  // namespace
}  // namespace outboard::transform
