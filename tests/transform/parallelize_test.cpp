#include "transform/parallelize.hpp"

#include "helpers/program.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program to_parallelize(const std::string& body) {
  return well_formed("program loop ieee buffer a: f32[9, 9] do {" + body + "}");
}

TEST(Parallelize, MarksIndependentIterations) {
  const Program before = to_parallelize(
      "for x in 1..9 { for y in 0..8 { alloc s: f32[] s[] = a[x - 1, y + 1] a[x, y] add= s[] } }");
  const Symbol y = named(before, "y");
  EXPECT_EQ(find_loop(*parallelize(before, y), y).kind, LoopKind::parallel);
  const Program after = *run_on_threads(before, y);
  EXPECT_EQ(find_loop(after, y).kind, LoopKind::threaded);
  EXPECT_TRUE(keeps_values(before, after, {}));
  EXPECT_TRUE(compiles_faithfully(after, {}));
}

TEST(Parallelize, RefusesWithAWitness) {
  const std::pair<const char*, const char*> cases[]{
      {"for x in 1..3 { a[x, 0] = a[x - 1, 0] }",
       "loop x is not parallel: the write of a[x, 0] at x = 1 conflicts with the read of a[x - 1, "
       "0] at x = 2"},
      {"for x in 0..2 { a[0, 0] add= a[1, x] }",
       "the write of a[0, 0] at x = 0 conflicts with the write"},
      {"for x in 0..9 { check x < 4, \"\" a[0, x] = f32(0) }",
       "must leave a as far as it had come"},
      {"for t in 0..2 pipelined { for x in 0..9 {} }", "must stay on one thread"},
      {"for x in 0..2 { for t in 0..9 pipelined {} }", "must stay on one thread"},
      {"for x in 0..8 vector 4 {}", "already scheduled"},
  };
  for (const auto& [body, reason] : cases) {
    const Program program = to_parallelize(body);
    EXPECT_THAT(refusal_of(run_on_threads(program, named(program, "x"))), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace outboard::transform
