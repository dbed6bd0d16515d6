#include "transform/merge_axes.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(MergeAxes, RemovesTheDivisionsOfAReshape) {
  const Program before =
      over_lists("loop", R"(for i in 0..n * n { a[0] add= m[floor_div(i, n), floor_mod(i, n)] }
    for j in 0..n { m[j, 1] = a[j] })");
  const Program after = merge_axes(before);
  EXPECT_EQ(occurrences(after, "floor_"), 0);
  EXPECT_TRUE(keeps_values(before, after, {4}));
}

TEST(MergeAxes, LeavesAQuotientByAnotherLength) {
  const Program before =
      over_lists("loop", "for i in 0..n { a[i] = m[floor_div(i, 2), floor_mod(i, 2)] }");
  EXPECT_EQ(merge_axes(before).body, before.body);
}

}  // namespace
}  // namespace outboard::transform
