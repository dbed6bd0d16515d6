#include "transform/fuse_loops.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

TEST(FuseLoops, JoinsLoopsThatPassValuesWithinAnIteration) {
  const Program before =
      over_lists("loop", R"(for i in 0..n parallel { for j in 0..n { m[i, j] = b[j] } }
    for k in 0..n { a[0] add= m[k, n - 1 - k] })");
  const Program after = *fuse_loops(before, named(before, "i"));
  ASSERT_EQ(after.body.size(), 1);
  EXPECT_EQ(after.body[0].as<For>()->kind, LoopKind::serial);
  EXPECT_TRUE(keeps_values(before, after, {5}));
}

TEST(FuseLoops, RefusesWhatNeedsAnotherIteration) {
  const std::pair<const char*, const char*> cases[]{
      {"for k in 0..n { c[k] = a[n - 1 - k] }", "the write of a[i] at i = "},
      {"for k in 0..n { b[0] = c[k] }", "the write of b[0]"},
      {"for k in 1..n { c[k] = a[k] }", "the same range"},
      {R"(for k in 0..n { check a[k] < c[k], "no" })", "stay in order"}};
  for (const auto& [second, reason] : cases) {
    const Program program =
        over_lists("loop", fmt::format("for i in 0..n {{ a[i] = b[i] }} {}", second));
    EXPECT_THAT(refusal_of(fuse_loops(program, named(program, "i"))), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace outboard::transform
