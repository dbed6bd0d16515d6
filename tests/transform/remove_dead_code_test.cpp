#include "transform/remove_dead_code.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(RemoveDeadCode, KeepsOnlyWhatReachesAParameterOrACheck) {
  const Program before = over_lists("array", R"(
    alloc unread: f64[n] alloc counter: i64[] counter[] = 0 let used = a[0] let unused = a[1]
    for t in 0..3 { map (i in 0..n) unread[i] = unused counter[] add= 1 }
    do { map (j in 0..n) b[j] = b[j] c[0] = used } check 0 < n, "empty")");
  const Program after = remove_dead_code(before);
  EXPECT_EQ(after.body.size(), 3);
  EXPECT_EQ(occurrences(after, "check"), 1);
  EXPECT_TRUE(keeps_values(before, after, {4}));
}

TEST(RemoveDeadCode, KeepsWhatControlsALiveStatement) {
  const Program before =
      over_lists("loop", "alloc k: i64[] k[] = 0 while k[] < 3 { a[0] add= b[0] k[] add= 1 }");
  EXPECT_EQ(remove_dead_code(before).body, before.body);
}

}  // namespace
}  // namespace outboard::transform
