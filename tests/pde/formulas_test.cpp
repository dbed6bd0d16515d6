// Formulas as objects: printing, comparing, substituting and writing out.

#include <gmock/gmock.h>

#include <cmath>

#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using testing::ElementsAre;

struct Formulas : testing::Test {
  const Grid grid{{.shape = {5}, .extent = {8}, .dtype = DType::float64}};
  const Dimension t = grid.time_dim();
  const Dimension x = grid.dimensions()[0];
  const Constant c{"c", 2};
  const Function f{"f", grid, {.space_order = 4}};
  const Function g{"g", grid};
  const TimeFunction v{"v", grid, {.time_order = 2, .space_order = 2, .staggered = x}};
};

TEST_F(Formulas, PrintAsMathematics) {
  EXPECT_EQ((pow(-c, 2) - pow(c + 1, -0.5) / -f[{x + 1}]).str(),
            "(-c)**2 - (c + 1)**(-0.5)/(-f[x + 1])");
  EXPECT_EQ((c * v.dt2()).str(), "c*Derivative(v(t, x + 1/2), (t, 2))");
  EXPECT_EQ(f.dxl().with({.fd_order = 2, .x0 = {x - x.spacing() / 2}}).T().str(),
            "Derivative(f(x), x, fd_order=2, side=left, x0=x - 1/2).T");
  EXPECT_EQ(Piecewise({{Abs(f), And(Lt(x, 2), Ne(c, 0))}, {Mod(t, 3), Ge(f, 1)}}).str(),
            "Piecewise((Abs(f(x)), And(x < 2, c != 0)), (Mod(t, 3), 1 <= f(x)), (0, True))");
  EXPECT_EQ(Inc(g, grad(f)[0]).str(), "Inc(g(x), Derivative(f(x), x))");
  EXPECT_EQ(Tensor(2, 2, {c, 0, 1, -x}).str(), "[[c, 0], [1, -x]]");
}

TEST_F(Formulas, AreIdenticalIfWrittenAlikeOfTheSameObjects) {
  const auto written = [&] { return sin(c * v.forward().dx()) + grid.dimensions()[0]; };
  EXPECT_TRUE(identical(written(), written()));
  EXPECT_EQ(hash(written()), hash(written()));
  EXPECT_TRUE(identical(v.forward().subs(t, t - t.spacing()), v));
  EXPECT_FALSE(identical(c, Constant("c", 2)));
  EXPECT_FALSE(identical(f, f.zeros_like()));
  EXPECT_FALSE(identical(f.dx(), f.dx().T()));
  EXPECT_FALSE(identical(x, Grid({.shape = {5}}).dimensions()[0]));
  Expr a = f, b = f;
  for (int i = 0; i < 80; ++i) a = a * a, b = b * b;
  EXPECT_TRUE(identical(a, b));
}

TEST_F(Formulas, OfPlainNumbersHaveAValue) {
  EXPECT_EQ((sqrt(Expr(9)) + Mod(-7, 3) + Piecewise({{5, Gt(1, 2)}, {10, Not(0)}})).number(), 15);
  EXPECT_EQ((c + 1).number(), std::nullopt);
}

TEST_F(Formulas, SubstituteElementsConstantsAndSpacings) {
  EXPECT_TRUE(identical((f + f.dx() + f[{x + 1}]).subs(f, g),
                        g + g.dx().with({.fd_order = 4}) + f[{x + 1}]));
  EXPECT_EQ((c * x.spacing()).subs(c, 3).subs(x.spacing(), 0.5).number(), 1.5);
}

TEST_F(Formulas, WrittenOutKeepTheirValues) {
  EXPECT_EQ(f.dxc().with({.fd_order = 2}).evaluate().str(), "(-0.5*f[x - 1] + 0.5*f[x + 1])/h_x");
  EXPECT_THAT(f.dx().evaluate().str(), testing::StartsWith("(1/12*f[x - 2] + "));
  const Expr formula = solve(c * g - (sin(f) * f.dx()).dx2() + Mod(x, 2) * Lt(f, 0.5), g);
  const Function written = g.zeros_like();
  Random(6).fill(f, 0, 1);
  Operator({Eq(written, formula.evaluate()), Eq(g, formula)}).apply();
  EXPECT_LT(relative_error(values_of(written), values_of(g)), 1e-14);
}

TEST_F(Formulas, FunctionsAreThoseOfTheStandardLibrary) {
  assign(f, {-0.9, -0.25, 0, 0.5, 0.8});
  const Expr formula = asin(f) + 2 * acos(f) + 3 * atan(f) + atan2(f, -0.3) + sinh(f) +
                       2 * cosh(f) + asinh(3 * f) + acosh(2 + f) + atanh(f) + erf(f) + 3 * erfc(f);
  Operator({Eq(g, formula)}).apply();
  Values expected;
  for (const double a : values_of(f)) {
    expected.push_back(std::asin(a) + 2 * std::acos(a) + 3 * std::atan(a) + std::atan2(a, -0.3) +
                       std::sinh(a) + 2 * std::cosh(a) + std::asinh(3 * a) + std::acosh(2 + a) +
                       std::atanh(a) + std::erf(a) + 3 * std::erfc(a));
  }
  EXPECT_LT(relative_error(values_of(g), expected), 1e-14);
}

TEST_F(Formulas, RoundChooseAndCompare) {
  assign(f, {-1.5, -0.25, 0, 0.5, 2.75});
  const auto values = [&](const Expr& formula) {
    Operator({Eq(g, formula)}).apply();
    return values_of(g);
  };
  EXPECT_THAT(values(100 * sign(f) + 10 * ceiling(f) + floor(f)),
              ElementsAre(-112, -101, 0, 110, 132));
  EXPECT_THAT(values(Mod(f, -2) + 10 * Mod(x - 2, 3)), ElementsAre(8.5, 19.75, 0, 8.5, 18.75));
  EXPECT_THAT(values(Piecewise({{1 / f, Or(Lt(f, -1), CondEq(x, 3))}, {7, Not(f)}}) * 3 + Ge(x, 4)),
              ElementsAre(-2, 0, 21, 6, 1));
  EXPECT_THAT(values(f[{floor(x / 2) + ceiling(c - 0.5)}]), ElementsAre(0, 0, 0.5, 0.5, 2.75));
}

}  // namespace
}  // namespace outboard::test
