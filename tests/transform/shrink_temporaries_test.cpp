#include "transform/shrink_temporaries.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(ShrinkTemporaries, LeavesOneSliceForEachIteration) {
  const std::pair<const char*, const char*> cases[]{
      {"for j in 0..n { t[i, j] = m[i, j] } a[i] = t[i, n - 1 - i]", "    alloc t: f64[n]"},
      {"t[i, 0] = b[i] t[i, 1] = c[i] a[i] = t[i, 0] * t[i, 1]", "    alloc t: f64[]"},
      {"t[i, 0] = b[i] a[i] = t[0, 0]", "  alloc t: f64[n, n]"}};
  for (const auto& [body, allocation] : cases) {
    const Program before =
        over_lists("loop", fmt::format("alloc t: f64[n, n] for i in 0..n {{ {} }}", body));
    Program after = before;
    after.body = shrink_temporaries(before.body);
    EXPECT_EQ(occurrences(after, allocation), 1) << body;
    EXPECT_TRUE(keeps_values(before, after, {5}));
  }
}

}  // namespace
}  // namespace outboard::transform
