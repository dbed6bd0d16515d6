#include "transform/split_reduction.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

TEST(SplitReduction, GivesBlocksAndLanesTotalsOfTheirOwn) {
  const Program before = over_lists("loop", R"(for i in 1..n {
    c[i] = b[i] * b[i] a[0] add= c[i] m[0, 0] max= m[1, i] f[0] add= f[i] })");
  const Reduction reduction = *find_reduction(before, named(before, "i"));
  EXPECT_EQ(reduction.totals.size(), 3);
  const Program blocks = reduce_in_blocks(before, reduction, 5, Symbol("block", Type::i64));
  const Program lanes = reduce_in_lanes(before, reduction, 4, 2);
  EXPECT_EQ(occurrences(blocks, "parallel"), 1);
  EXPECT_EQ(occurrences(lanes, "f64[4]"), 6);
  for (const double n : {2, 9, 30}) {
    EXPECT_TRUE(keeps_values(before, blocks, {n}, 1e-6));
    EXPECT_TRUE(keeps_values(before, lanes, {n}, 1e-6));
  }
}

TEST(SplitReduction, RefusesATotalThatIsUsedOnTheWay) {
  const std::pair<const char*, const char*> cases[]{
      {"a[0] add= b[i] c[i] = a[0]", "the read of a[0]"},
      {"a[1] add= a[i]", "the read of a[i]"},
      {"a[0] add= b[i] c[i] = c[0]", "is not parallel"},
      {"a[0] add= b[i] a[0] mul= b[i]", "does not just accumulate"},
      {R"(a[0] add= b[i] check b[i] < c[i], "no")", "leave a behind"}};
  for (const auto& [body, reason] : cases) {
    const Program program = over_lists("loop", fmt::format("for i in 0..n {{ {} }}", body));
    EXPECT_THAT(refusal_of(find_reduction(program, named(program, "i"))), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace outboard::transform
