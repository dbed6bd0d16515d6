#include "transform/interchange.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program to_interchange(const std::string& body) {
  return well_formed("program loop ieee buffer a: i64[9, 9] do {" + body + "}");
}

TEST(Interchange, SwapsTwoLoopsAndDropsAPromiseThatNoLongerHolds) {
  const Program before =
      to_interchange("for x in 1..9 { for y in 1..8 parallel { a[x, y] add= a[x - 1, y - 1] } }");
  const Program after = *interchange(before, named(before, "x"));
  EXPECT_THAT(print(after), HasSubstr("for y in 1..8 {\n    for x in 1..9 {"));
  EXPECT_TRUE(keeps_values(before, after, {}));
}

TEST(Interchange, RefusesToReverseADependence) {
  const std::pair<const char*, const char*> cases[]{
      {"for x in 1..3 { for y in 0..2 { a[x, y] = a[x - 1, y + 1] } }",
       "loops x and y cannot be reordered: the write of a[x, y] at x = 1, y = 1 conflicts with "
       "the read of a[x - 1, y + 1] at x = 2, y = 0"},
      {"for x in 0..9 { for y in 0..x {} }", "the bounds of loop y are not fixed"},
      {"for x in 0..a[0, 0] { for y in 0..9 { a[x, y] = 0 } }",
       "the bounds of loop x are not fixed"},
      {"for x in 0..9 { for y in 0..9 { check x < y, \"\" } }", "must stay in order"},
      {"for x in 0..9 threaded { for y in 0..9 {} }", "loop x is already scheduled"},
      {"for x in 0..9 { for y in 0..9 {} a[x, 0] = 0 }", "does not hold just one loop"},
  };
  for (const auto& [body, reason] : cases) {
    const Program program = to_interchange(body);
    EXPECT_THAT(refusal_of(interchange(program, named(program, "x"))), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace outboard::transform
