// Periodic axes, against the same problem repeated on a grid that is wide enough to need none.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using testing::ElementsAre;

TEST(Periodic, IndicesWrapAtAnyDistance) {
  const Grid grid({.shape = {4}, .extent = {8}, .periodic = {true}});
  const Dimension x = grid.dimensions()[0];
  const Function f("f", grid), g("g", grid), h("h", grid);
  assign(f, {1, 2, 3, 4});
  Operator({Eq(g, f[{x - 1}] + 10 * f[{x + 1}], {grid.interior()}),
            Eq(h, f[{x - 1e9 - 2}] + 10 * f[{-x}] + 100 * f[{-1}]), Eq(f, f + f[{x + 1}])})
      .apply();
  EXPECT_THAT(grid.spacing(), ElementsAre(2));
  EXPECT_THAT(values_of(g), ElementsAre(24, 31, 42, 13));
  EXPECT_THAT(values_of(h), ElementsAre(413, 444, 431, 422));
  EXPECT_THAT(values_of(f), ElementsAre(11, 10, 8, 5));
}

/// Three steps of a staggered system with a mixed derivative, on `copies` periods side by side.
/// Gives the middle one.
Values middle_period(int nx, int ny, int copies, bool y_wraps) {
  const int rows = nx * copies, columns = y_wraps ? ny * copies : ny;
  const bool wraps = copies == 1;
  const Grid grid({.shape = {rows, columns},
                   .extent = {rows - (wraps ? 0.0 : 1.0), columns - (wraps && y_wraps ? 0.0 : 1.0)},
                   .dtype = DType::float64,
                   .periodic = {wraps, wraps && y_wraps}});
  const Dimension x = grid.dimensions()[0], y = grid.dimensions()[1];
  const Function b("b", grid);
  const TimeFunction p("p", grid, {.space_order = 4, .staggered = NODE});
  const VectorTimeFunction v("v", grid, {.space_order = 4});
  Operator({Eq(b, 2 + sin(7 * Mod(x, nx) + 3 * Mod(y, ny))), Eq(p[{0, x, y}], cos(9 * b))}).apply();
  Operator({Eq(v.forward(), v + 0.1 * b * grad(p)),
            Eq(p.forward(), p + 0.1 * (div(v.forward()) + p.dxdy()))})
      .apply({.time_M = 2});
  Values values;
  for (int i = 0; i < nx * ny; ++i) {
    values.push_back(p.data<double>()(1, (rows - nx) / 2 + i / ny, (columns - ny) / 2 + i % ny));
  }
  return values;
}

TEST(Periodic, EqualsThePeriodRepeated) {
  for (const auto& [nx, ny, y_wraps] : {std::tuple(13, 21, true), {12, 5, false}, {3, 2, true}}) {
    EXPECT_LT(relative_error(middle_period(nx, ny, 1, y_wraps), middle_period(nx, ny, 13, y_wraps)),
              1e-13);
  }
}

TEST(Periodic, AWaveComesBackAfterOnePeriod) {
  const Grid grid({.shape = {64}, .dtype = DType::float64, .periodic = {true}});
  const Dimension x = grid.dimensions()[0];
  const TimeFunction u("u", grid, {.time_order = 2, .space_order = 8, .save = Buffer(2)});
  const auto wave = [&](double time) {
    return sin(2 * std::numbers::pi * (x * x.spacing() - time));
  };
  Operator({Eq(u[{0, x}], wave(0)), Eq(u[{1, x}], wave(1e-3))}).apply();
  const Values start = values_of(u);
  Operator({Eq(u.forward(), solve(u.dt2() - u.laplace(), u.forward()))})
      .apply({.time_M = 1000, .dt = 1e-3});
  EXPECT_LT(relative_error(values_of(u), start), 2e-5);
}

TEST(Periodic, PointsReachRoundTheEnds) {
  const Grid grid({.shape = {4}, .extent = {8}, .periodic = {true}});
  const Function f("f", grid), half("half", grid, {.staggered = grid.dimensions()[0]});
  const SparseFunction p("p", grid, {.coordinates = {{7.5}, {8}, {0.5}}});
  assign(p, {4, 10, 100});
  Operator(p.inject({f, half}, p) + p.interpolate(f)).apply();
  EXPECT_THAT(values_of(f), ElementsAre(3 + 10 + 75, 25, 0, 1));
  EXPECT_THAT(values_of(half), ElementsAre(1 + 5 + 75, 0, 0, 3 + 5 + 25));
  EXPECT_THAT(values_of(p), ElementsAre(66.25, 88, 72.25));
}

}  // namespace
}  // namespace outboard::test
