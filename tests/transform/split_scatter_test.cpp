#include "transform/split_scatter.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(SplitScatter, FindsThePlacesOfABlockInParallel) {
  const Program before =
      over_lists("loop", "for i in 1..n { a[cast(i64, abs(b[i]) * f64(3))] add= c[i] * c[i] }");
  const Program after = *split_scatter(before, named(before, "i"), 4);
  EXPECT_EQ(occurrences(after, "parallel"), 1);
  EXPECT_TRUE(keeps_values(before, after, {11}));
}

TEST(SplitScatter, RefusesPlacesThatTheStoresChange) {
  const Program program = over_lists("loop", "for i in 0..n { a[cast(i64, abs(a[i]))] = c[i] }");
  EXPECT_THAT(refusal_of(split_scatter(program, named(program, "i"), 4)),
              testing::HasSubstr("read it"));
}

}  // namespace
}  // namespace outboard::transform
