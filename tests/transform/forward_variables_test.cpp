#include "transform/forward_variables.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"
#include "transform/remove_dead_code.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(ForwardVariables, MakesOneVariableOfThoseOfNestedLoops) {
  const Program before = over_lists("loop", R"(alloc outer: f64[] outer[] = f64(0)
    for i in 0..n { let before = outer[] alloc inner: f64[] inner[] = before
      for j in 0..n { let sum = inner[] let term = m[i, j] inner[] = sum + term }
      let after = inner[] outer[] = after }
    a[0] = outer[])");
  const Program after = remove_dead_code(forward_variables(before));
  EXPECT_EQ(occurrences(after, "outer[] = outer[] + m[i, j]"), 1) << print(after);
  EXPECT_EQ(occurrences(after, "let") + occurrences(after, "inner"), 0);
  EXPECT_TRUE(keeps_values(before, after, {4}));
}

TEST(ForwardVariables, LeavesALoadThatMemoryMayOutlive) {
  for (const char* body :
       {"let old = a[0] a[0] = a[1] a[1] = old",
        "let old = a[0] for i in 0..n { a[i] = old + f64(1) }",
        "let old = a[0] if b[0] < c[0] { a[0] = b[1] } c[0] = old",
        "alloc k: i64[] k[] = 0 k[] add= 1 let i = k[] let old = a[i] k[] = 2 b[0] = old"}) {
    const Program before = over_lists("loop", body);
    const Program after = forward_variables(before);
    EXPECT_EQ(occurrences(after, "let old"), 1) << body;
    EXPECT_TRUE(keeps_values(before, after, {4}));
  }
}

}  // namespace
}  // namespace outboard::transform
