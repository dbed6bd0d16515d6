#include "transform/lower_to_loops.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

Program to_lower(const char* body) {
  return well_formed(fmt::format(
      "program array ieee scalar n: i64 buffer a: i64[n] buffer m: i64[n, n] do {{ {} }}", body));
}

TEST(LowerToLoops, UsesATemporaryOnlyWherePointsMeet) {
  const std::pair<const char*, int> cases[]{
      {"map (i in 0..n) a[i] = a[i] + m[i, i]", 0},
      {"map (i in 0..floor_div(n, 2)) a[2 * i] = a[2 * i + 1]", 0},
      {"map (i in 0..a[0] + 2) a[i] = 0", 0},
      {"map (i in 0..n) a[m[0, i]] add= i", 0},
      {"map (i in 1..n) a[i] add= 3 * a[n - i]", 1},
      {"map (i in 0..n) a[0] = a[0] + i", 1},
      {"map (i in 0..n, j in 0..n) m[i, j] = m[j, i]", 1},
      {"map (i in 0..n) a[i] = reduce(add, k in 0..i, a[k])", 1},
      {"map (i in 0..n) a[a[i]] = a[i] + 1", 2},
      {"for t in 0..n { map (i in t..n) a[i] = a[n - 1 - i] }", 1},
  };
  for (const auto& [body, temporaries] : cases) {
    const Program before = to_lower(body);
    const Program after = lower_to_loops(before);
    EXPECT_EQ(after.stage, Stage::loop);
    EXPECT_EQ(occurrences(after, "alloc staged"), temporaries) << body;
    EXPECT_TRUE(keeps_values(before, after, {7}));
  }
}

TEST(LowerToLoops, SavesOnlyTheRowOrElementThatPointsShare) {
  const Program before =
      to_lower("map (i in 0..n, j in 0..n) m[i, j] = m[i, j] + m[i, 2] * m[2, j] - m[1, 1]");
  const Program after = lower_to_loops(before);
  EXPECT_EQ(occurrences(after, ": i64[n] strides"), 2);
  EXPECT_EQ(occurrences(after, "alloc"), 3);
  for (const double n : {0, 7}) EXPECT_TRUE(keeps_values(before, after, {n}));
}

TEST(LowerToLoops, EvaluatesEachExpressionWhenTheOriginalDid) {
  for (const char* body : {"fill a, a[0] + 1", "alloc b: i64[n] copy b, a fill a, 0 a[0] = b[1]",
                           "while reduce(add, k in 0..n, a[k]) < 40 { a[1] add= 3 }",
                           "for i in 0..reduce(max, k in 0..n, a[k]) { a[i] add= 1 }",
                           R"(a[0] = reduce(add, i in 0..n,
                             reduce(min, j in 0..reduce(max, k in 0..1, a[i]) + 1, m[i, j])))"}) {
    const Program before = to_lower(body);
    const Program after = lower_to_loops(before);
    EXPECT_EQ(occurrences(after, "fill") + occurrences(after, "copy"), 0);
    EXPECT_TRUE(keeps_values(before, after, {7}));
  }
}

TEST(LowerToLoops, ConcurrentIterationsNeverShareATemporary) {
  for (const char* body :
       {R"(for i in 0..n gpu_block { for k in 0..1 gpu_thread { a[i] = i } barrier
             map (j in 0..n) m[i, j] = m[i, n - 1 - j] })",
        "for i in 0..n parallel { map (j in 0..n) m[i, j] = m[i, n - 1 - j] }",
        "for i in 0..n threaded { if true { map (j in i..n) m[i, j] = m[i, n - 1 - j] } }",
        R"(for i in 0..n pipelined { if 0 < i { await i - 1, 1 } a[0] add= a[0] signal 1
             map (j in 0..n) m[i, j] = m[i, n - 1 - j] })"}) {
    const Program before = to_lower(body);
    EXPECT_TRUE(keeps_values(before, lower_to_loops(before), {7}));
  }
}

}  // namespace
}  // namespace outboard::transform
