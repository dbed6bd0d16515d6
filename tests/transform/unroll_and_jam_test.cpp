#include "transform/unroll_and_jam.hpp"

#include "helpers/program.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program to_jam(const std::string& body) {
  return well_formed(
      "program loop ieee scalar n: i64 buffer a: f32[9, 9] buffer b: f32[10, 9] do {" + body + "}");
}

TEST(UnrollAndJam, ComputesAllValuesBeforeStoringAny) {
  const Program before =
      to_jam("for x in 1..n { for y in 0..9 { a[x, y] add= b[x, y] - b[x + 1, y] } }");
  const Program after = *unroll_and_jam(before, named(before, "x"), 3);
  EXPECT_EQ(find_loop(after, named(after, "x")).step, 3);
  const Body jammed = find_loop(after, named(after, "y")).body;
  ASSERT_EQ(jammed.size(), 6U);
  EXPECT_TRUE(jammed[2].as<Let>() && jammed[3].as<Store>());
  for (int n = -1; n <= 9; ++n) EXPECT_TRUE(keeps_values(before, after, {double(n)}));
}

TEST(UnrollAndJam, JoinsLoopsBehindEqualLetsAndBranches) {
  const Program before = to_jam(R"(for x in 0..n { let last = n - 2
    if 1 < last { for y in 0..last { a[x, y] = b[x, y] + b[9, y] } } })");
  const Program after = *unroll_and_jam(before, named(before, "x"), 4);
  EXPECT_EQ(all_loops(find_loop(after, named(after, "x")).body).size(), 1U);
  for (const double n : {3, 9}) EXPECT_TRUE(keeps_values(before, after, {n}));
}

TEST(UnrollAndJam, KeepsApartLoopsThatDiffer) {
  const Program before = to_jam(R"(for x in 0..n { alloc s: f32[] s[] = f32(0)
    for y in 0..x { s[] add= b[x, y] } if s[] < f32(0) { a[x, 0] = s[] } })");
  const Program after = *unroll_and_jam(before, named(before, "x"), 2);
  EXPECT_EQ(all_loops(find_loop(after, named(after, "x")).body).size(), 2U);
  EXPECT_TRUE(keeps_values(before, after, {9}));
}

TEST(UnrollAndJam, NeedsAnUnscheduledParallelLoop) {
  const std::pair<const char*, const char*> cases[]{
      {"for x in 1..n { a[x, 0] = a[x - 1, 0] }", "conflicts with the read of a[x - 1, 0]"},
      {"for x in 0..n threaded {}", "must be unscheduled"},
  };
  for (const auto& [body, reason] : cases) {
    const Program program = to_jam(body);
    EXPECT_THAT(refusal_of(unroll_and_jam(program, named(program, "x"), 2)), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace outboard::transform
