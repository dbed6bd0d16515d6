#include "transform/inline_temporaries.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(InlineTemporaries, RemovesAnArrayOnlyWhereThatIsRightAndPays) {
  const std::pair<const char*, bool> cases[]{
      {"map (j in 0..n) a[j] = t[n - 1 - j] * t[n - 1 - j]", true},
      {"map (j in 0..n) t[j] = t[j] * t[j] map (k in 0..n) c[k] = t[k]", true},
      {"c[0] = reduce(add, j in 0..n, t[j])", true},
      {"map (j in 1..n) c[j] = t[j] - t[j - 1]", false},
      {"map (j in 0..n, k in 0..n) m[j, k] = t[k]", false},
      {"a[0] = b[0] map (j in 0..n) c[j] = t[j]", false},
      {"t[0] = b[0] map (j in 0..n) c[j] = t[j]", false},
      {"for j in 0..n { a[j] = t[0] }", false}};
  for (const auto& [user, goes] : cases) {
    const Program before = over_lists(
        "array", fmt::format("alloc t: f64[n] map (i in 0..n) t[i] = sin(a[i]) + b[i] {}", user));
    const Program after = inline_temporaries(before, 40);
    EXPECT_EQ(occurrences(after, "alloc"), goes ? 0 : 1) << user;
    EXPECT_TRUE(keeps_values(before, after, {5}));
  }
}

TEST(InlineTemporaries, ComputesCheapPartsAgainAndTakesComplexNumbersApart) {
  const Program before = over_lists("array", R"(alloc z: f64[n, 2]
    map (i in 0..n) z[i, 0] = a[i] + b[i], z[i, 1] = a[i] - b[i]
    map (j in 1..n) c[j] = z[j, 0] * z[j - 1, 1])");
  const Program after = inline_temporaries(before, 40);
  EXPECT_EQ(after.body.size(), 1);
  EXPECT_TRUE(keeps_values(before, after, {5}));
  EXPECT_EQ(inline_temporaries(before, 1).body.size(), 3);
}

}  // namespace
}  // namespace outboard::transform
