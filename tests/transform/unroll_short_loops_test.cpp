#include "transform/unroll_short_loops.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(UnrollShortLoops, WritesOutShortConstantLengths) {
  const Program before = over_lists("array", R"(
    map (i in 0..n, j in 0..3) m[i, j] = m[i, 2 - j] + reduce(max, k in 1..3, m[k, j])
    for p in 0..2 { a[p] = a[p + 1] } for q in 0..5 { b[q] = c[q] })");
  const Program after = unroll_short_loops(before, 4);
  EXPECT_EQ(occurrences(after, "reduce") + occurrences(after, "j in") + occurrences(after, "for p"),
            0);
  EXPECT_EQ(occurrences(after, "for q"), 1);
  EXPECT_TRUE(keeps_values(before, after, {6}));
}

}  // namespace
}  // namespace outboard::transform
