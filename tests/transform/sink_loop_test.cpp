#include "transform/sink_loop.hpp"

#include "helpers/program.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

TEST(SinkLoop, TurnsSumsDownColumnsIntoSweepsAlongRows) {
  const Program before =
      over_lists("loop", R"(for j in 0..n { let scale = b[j] alloc s: f64[] s[] = f64(0)
    for i in 0..n { s[] add= m[i, j] * scale } for k in 0..j { m[k, j] = s[] } a[j] = s[] })");
  const Program after = *sink_loop(before, named(before, "j"), 4);
  const For rows = find_loop(after, named(after, "i"));
  ASSERT_EQ(perfect_nest(rows).size(), 2);
  EXPECT_EQ(perfect_nest(rows)[1].kind, LoopKind::parallel);
  for (const double n : {0, 3, 11}) EXPECT_TRUE(keeps_values(before, after, {n}));
}

TEST(SinkLoop, RefusesALoopThatIsNotParallel) {
  const Program program =
      over_lists("loop", "for j in 1..n { for i in 0..n { m[i, j] = m[i, j - 1] } }");
  EXPECT_THAT(refusal_of(sink_loop(program, named(program, "j"), 4)),
              HasSubstr("the read of m[i, j - 1]"));
}

}  // namespace
}  // namespace outboard::transform
