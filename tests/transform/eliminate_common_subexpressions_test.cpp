#include "transform/eliminate_common_subexpressions.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

Program over_two_lists(const char* body) {
  return well_formed(
      fmt::format("program loop ieee buffer a: f32[9] buffer b: f32[9] do {{ {} }}", body));
}

TEST(EliminateCommonSubexpressions, NamesEachRepeatedValueButNoIndex) {
  const Program before = over_two_lists(
      "for i in 0..8 vector 4 { let x = sqrt(abs(b[i + 1])) a[i + 1] = x * sqrt(abs(b[i + 1])) + "
      "b[i + 1] }");
  const Program after = eliminate_common_subexpressions(before);
  EXPECT_EQ(occurrences(after, "sqrt"), 1);
  EXPECT_EQ(occurrences(after, "b[i + 1]"), 1);
  EXPECT_TRUE(keeps_values(before, after, {}));
}

TEST(EliminateCommonSubexpressions, LoadsAgainAfterAStore) {
  const Program before = over_two_lists(
      "let x = a[0] * a[1] if true { a[0] = b[0] } a[1] = a[0] * a[1] a[2] = a[0] * a[1] + x");
  const Program after = eliminate_common_subexpressions(before);
  EXPECT_EQ(occurrences(after, "a[0] * a[1]"), 3);
  EXPECT_TRUE(keeps_values(before, after, {}));
}

}  // namespace
}  // namespace outboard::transform
