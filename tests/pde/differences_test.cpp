// Weights against closed forms, and the order at which differences converge.

#include <gmock/gmock.h>

#include <cmath>

#include "pde/placement.hpp"
#include "pde/trial.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using testing::ElementsAre;

Rational factorial(int n) { return n == 0 ? Rational(1) : factorial(n - 1) * n; }

/// Such as "-1: 1 -2 1", where the first number is the offset of the first weight.
std::string stencil(const Expr& derivative) {
  const Expr formula = pde::detail::placed(derivative, {}, {});
  const auto& difference = *pde::detail::as<pde::detail::Difference>(formula);
  std::string text = std::to_string(difference.first) + ":";
  for (const Rational& weight : difference.weights) text += " " + weight.str();
  return text;
}

TEST(Weights, EqualTheClosedForms) {
  const Grid grid({.shape = {3}});
  for (const int r : {1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 32, 64}) {
    std::string first = "0";
    std::string below;
    std::string above;
    Rational centre;
    for (int k = 1; k <= r; ++k) {
      const Rational a = factorial(r) * factorial(r) * (k % 2 == 1 ? 1 : -1) /
                         (factorial(r - k) * factorial(r + k) * k);
      const Rational c = a * 2 / k;
      first = (-a).str() + " " + first + " " + a.str();
      below = " " + c.str() + below;
      above += " " + c.str();
      centre = centre - c * 2;
    }
    const Function f("f", grid, {.space_order = 2 * r});
    EXPECT_EQ(stencil(f.dxc()), std::to_string(-r) + ": " + first);
    EXPECT_EQ(stencil(f.dx2()), std::to_string(-r) + ":" + below + " " + centre.str() + above);
  }
}

// The expected stencils are those that Devito 4.8.23 prints.
TEST(Weights, FollowDevitosChoices) {
  const Grid grid({.shape = {3}});
  const Dimension x = grid.dimensions()[0];
  const auto f = [&](int order) { return Function("f", grid, {.space_order = order}); };
  const auto u = [&](int order) { return TimeFunction("u", grid, {.time_order = order}); };
  for (const Expr& forward :
       std::vector<Expr>{f(1).dx(), f(1).dxc(), f(2).dx(), (f(1) * f(4)).dx(),
                         Derivative(f(4), x, {.fd_order = 2}), u(1).dt(), u(1).dtc(), u(2).dt()}) {
    EXPECT_EQ(stencil(forward), "0: -1 1");
  }
  for (const Expr& centred : {f(2).dxc(), f(3).dx(), u(2).dtc(), u(3).dt()}) {
    EXPECT_EQ(stencil(centred), "-1: -1/2 0 1/2");
  }
  for (const Expr& second : {f(3).dx2(), (f(2) * f(4)).dx2(), u(2).dt2()}) {
    EXPECT_EQ(stencil(second), "-1: 1 -2 1");
  }
  EXPECT_EQ(stencil(f(5).dx()), "-2: 1/12 -2/3 0 2/3 -1/12");
  EXPECT_EQ(stencil(u(4).dt2()), "-2: -1/12 4/3 -5/2 4/3 -1/12");
  EXPECT_EQ(stencil(Derivative(f(4), x, {.deriv_order = 3})), "-2: -1/2 1 0 -1 1/2");
  EXPECT_EQ(stencil(Derivative(f(4), x, {.deriv_order = 4})), "-2: 1 -4 6 -4 1");
}

/// The errors of dy and of the Laplacian of exp(x + 2y), at the middle of a grid.
Values errors_in_space(int order, double h) {
  const Grid grid({{order + 1, order + 1},
                   {order * h, order * h / 2},
                   {-order * h / 2, -order * h / 4},
                   DType::float64});
  const Dimension x = grid.dimensions()[0], y = grid.dimensions()[1];
  const Function f("f", grid, {.space_order = order}), slope("slope", grid), sum("sum", grid);
  const Constant corner("corner", grid.origin()[0] + 2 * grid.origin()[1]);
  Operator({Eq(f, exp(corner + x * x.spacing() + 2 * y * y.spacing())), Eq(slope, f.dyc()),
            Eq(sum, f.laplace())})
      .apply();
  return {slope.data<double>()(order / 2, order / 2) - 2,
          sum.data<double>()(order / 2, order / 2) - 5};
}

TEST(Convergence, InSpaceIsOfTheOrderAskedFor) {
  for (const int order : {2, 4, 6, 8, 12, 16}) {
    // Fine enough to be near the limit, and coarse enough to stay clear of rounding.
    const double h = order / 24.0;
    const Values coarse = errors_in_space(order, h), fine = errors_in_space(order, h * 0.75);
    for (const int i : {0, 1}) {
      EXPECT_NEAR(std::log(fine[i] / coarse[i]) / std::log(0.75), order, 0.03 * order);
    }
  }
}

TEST(Convergence, InTimeIsOfSecondOrder) {
  // A damped oscillator at every node: u = exp(-t / 10) cos(t).
  const auto exact = [](double time) { return std::exp(-time / 10) * std::cos(time); };
  const Grid grid({.shape = {1}, .dtype = DType::float64});
  const TimeFunction u("u", grid, {.time_order = 2});
  const Operator op({Eq(u.forward(), solve(u.dt2() + 0.2 * u.dtc() + 1.01 * u, u.forward()))});
  const auto error = [&](int steps) {
    const double dt = 2.0 / steps;
    assign(u, {exact(0), exact(dt), 0});
    op.apply({.time_M = steps - 1, .dt = dt});
    return u.data<double>()(steps % 3, 0) - exact(2);
  };
  EXPECT_NEAR(std::log2(error(200) / error(400)), 2, 0.02);
}

TEST(Differences, OfTheHighestOrderAreExactOnPolynomials) {
  const Grid grid({.shape = {129}, .extent = {128}, .dtype = DType::float64});
  const Dimension x = grid.dimensions()[0];
  const Function f("f", grid, {.space_order = 128}), g("g", grid);
  Operator({Eq(f, pow(x, 3)), Eq(g, f.dx2())}).apply();
  EXPECT_NEAR(g.data<double>()(64), 6 * 64, 1e-8);
}

TEST(Differences, AlongAnAxisThatAFormulaLacksAreZero) {
  const Grid grid({.shape = {3, 4}, .extent = {2, 3}});
  const Dimension x = grid.dimensions()[0];
  const Function f("f", grid, {.space_order = 2, .dimensions = {x}});
  const Function g("g", grid, {.dimensions = {x}});
  assign(f, {1, 5, 2});
  Operator({Eq(g, f.laplace() + f.dt() + Constant("c", 3).dz())}).apply();
  EXPECT_THAT(values_of(g), ElementsAre(3, -7, 1));
}

TEST(Differences, NestedOnesEvaluateTheInnerOneOutsideTheGrid) {
  const Grid grid({.shape = {3}, .extent = {2}});
  const Function f("f", grid, {.space_order = 2}), g("g", grid);
  assign(f, {4, 8, 20});
  Operator({Eq(g, f.dxc().dxc())}).apply();
  EXPECT_THAT(values_of(g), ElementsAre((20 - 2 * 4) / 4, -2 * 8 / 4, (4 - 2 * 20) / 4));
}

// The interpreter refuses any read outside a field's margin, and a line of zeros on either side
// shows what those reads must give.
TEST(Differences, NestedFarPastTheMarginReadZeros) {
  const auto middle = [](int padding) {
    const int nodes = 5 + 2 * padding;
    const Grid grid({.shape = {2, nodes}, .extent = {1, nodes - 1.0}, .dtype = DType::float64});
    const Function f("f", grid, {.space_order = 8, .staggered = grid.dimensions()[1]});
    const Function m("m", grid, {.space_order = 8}), g("g", grid);
    for (int i = 0; i < 10; ++i) {
      f.data<double>()(i / 5, padding + i % 5) = std::sin(i);
      m.data<double>()(i / 5, padding + i % 5) = std::cos(i);
    }
    Expr formula = f;
    for (int depth = 0; depth < 7; ++depth) formula = (cos(m) * formula).dy();
    Trial trial{Operator({Eq(g, formula)})};
    const Values interpreted = trial.interpreted({});
    EXPECT_LT(relative_error(trial.applied({{}}), interpreted), 1e-12);
    const Values row = g.data<double>()[1].to_vector();
    return Values(row.begin() + padding, row.end() - padding);
  };
  EXPECT_LT(relative_error(middle(0), middle(40)), 1e-12);
}

}  // namespace
}  // namespace outboard::test
