#include "transform/hoist_invariants.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program with_invariants(const char* body) {
  return well_formed(fmt::format(
      "program loop ieee scalar n: i64 scalar h: f32 buffer a: f32[4, 4] do {{ {} }}", body));
}

TEST(HoistInvariants, MovesEachValueAsFarOutAsItCanGo) {
  const Program before = with_invariants(
      "for x in 0..3 { for y in 0..n { a[x + 1, y] = a[0, 0] * (h * h) + cast(f32, x) } }");
  const Program after = hoist_invariants(before);
  EXPECT_THAT(print(after), HasSubstr(R"(
  let c = h * h
  for x in 0..3 {
    let c_1 = cast(f32, x)
    for y in 0..n {
      a[x + 1, y] = a[0, 0] * c + c_1
)"));
  EXPECT_TRUE(keeps_values(before, after, {4, 0.3}));
}

TEST(HoistInvariants, KeepsThreadedLoopsDirectlyNested) {
  const Program after = hoist_invariants(with_invariants(
      "for x in 0..4 threaded { for y in 0..4 threaded { a[x, y] = cast(f32, x) } }"));
  EXPECT_EQ(perfect_nest(find_loop(after, named(after, "x"))).size(), 2U);
}

TEST(HoistInvariants, DoesNotComputeWhatMayBeUndefined) {
  for (const char* body : {"for x in n..0 { a[cast(i64, h), x] = h }",
                           "for x in n..0 { a[x, x] = cast(f32, cast(i32, n)) }",
                           "for x in 0..4 { if n < 1000 { a[x, x] = cast(f32, n * n) } }",
                           "for x in 0..4 { if 1000 < n {} else { let m = n * n a[x, m] = h } }"}) {
    const Program before = with_invariants(body);
    EXPECT_TRUE(keeps_values(before, hoist_invariants(before), {1e15, 1e30}));
  }
}

}  // namespace
}  // namespace outboard::transform
