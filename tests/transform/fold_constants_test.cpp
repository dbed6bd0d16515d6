#include "transform/fold_constants.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program to_fold(const char* arithmetic, const char* body) {
  return well_formed(fmt::format("program array {} scalar n: i64 buffer a: f32[2 * 2] do {{ {} }}",
                                 arithmetic, body));
}

TEST(FoldConstants, RemovesWhatIsKnown) {
  const Program before = to_fold("ieee", R"(let k = 1 + 1 check k < 3, "never"
    if k == 2 { a[k + 0] = f32(2) * f32(3) } else { a[0] = f32(0) }
    for i in n..n - k { a[i] = f32(0) })");
  const Program after = fold_constants(before);
  EXPECT_THAT(print(after), HasSubstr("do {\n  a[2] = f32(6)\n}"));
  EXPECT_TRUE(keeps_values(before, after, {3}));
}

TEST(FoldConstants, UsesAlgebraOnlyInRealArithmetic) {
  const char* body = "a[0] = a[1] * f32(0) + a[2] * (f32(1/3) + f32(1/7)) + f32(0)";
  EXPECT_THAT(print(fold_constants(to_fold("real", body))), HasSubstr("= a[2] * f32(10/21)\n"));
  EXPECT_THAT(print(fold_constants(to_fold("ieee", body))),
              HasSubstr("= a[1] * f32(0) + a[2] * f32(0.4761905) + f32(0)\n"));
}

TEST(FoldConstants, LeavesWhatHasNoValue) {
  const Program after = fold_constants(
      to_fold("real", "if n < 0 { let x = cast(i64, f64(inf)) } a[0] = f32(1) / f32(0)"));
  EXPECT_THAT(print(after), HasSubstr("cast(i64, f64(inf))"));
  EXPECT_THAT(print(after), HasSubstr("a[0] = f32(inf)"));
}

TEST(FoldConstants, EqualShapesStayEqual) {
  const Program before = to_fold("ieee", "alloc b: f32[2 * 2] fill b, f32(1) copy a, b");
  EXPECT_TRUE(keeps_values(before, fold_constants(before), {0}));
}

}  // namespace
}  // namespace outboard::transform
