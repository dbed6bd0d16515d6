#include "transform/factorize.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program map_of(const char* arithmetic, const char* value) {
  return well_formed(fmt::format(R"(program array {} scalar h: f64 buffer a: f64[9] buffer b: f64[9]
    do {{ map (i in 1..8) a[i] = {} }})",
                                 arithmetic, value));
}

constexpr const char* stencil = "b[i - 1] / (h * h) - f64(2) * b[i] / (h * h) + b[i + 1] / (h * h)";

TEST(Factorize, GathersEqualWeights) {
  const Program before = map_of("real", stencil);
  const Program after = factorize(before);
  EXPECT_THAT(print(after), HasSubstr("(b[i - 1] + b[i + 1])"));
  EXPECT_TRUE(keeps_values(before, after, {0.7}, 1e-14));
}

TEST(Factorize, CancelsLikeTerms) {
  EXPECT_THAT(print(factorize(map_of("real", "h * b[i] + a[i] - b[i] * h"))),
              HasSubstr("a[i] = a[i]\n"));
}

TEST(Factorize, NeverDividesByAScalarThatMayBeZero) {
  const Program before = map_of("real", "(h * b[i] + h * a[i]) / (h * b[i + 1] + b[i] + f64(3))");
  EXPECT_TRUE(keeps_values(before, factorize(before), {0}, 1e-14));
}

TEST(Factorize, TakesAnOffsetAwayBeforeScaling) {
  const Program before = map_of("real", "h * (b[i] - f64(1e15)) + a[i]");
  EXPECT_THAT(print(factorize(before)), HasSubstr("h * (b[i] "));
}

TEST(Factorize, LeavesIeeeArithmeticAlone) {
  const Program before = map_of("ieee", stencil);
  EXPECT_EQ(print(factorize(before)), print(before));
}

}  // namespace
}  // namespace outboard::transform
