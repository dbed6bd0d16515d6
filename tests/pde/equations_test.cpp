// What equations mean, against values worked out by hand.

#include <gmock/gmock.h>

#include <cmath>

#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using testing::Each;
using testing::ElementsAre;

struct Equations : testing::Test {
  Equations() { assign(f, {1, 2, 3, 4, 5}); }

  const Grid grid{{.shape = {5}, .extent = {8}, .origin = {10}}};
  const Dimension t = grid.time_dim();
  const Dimension x = grid.dimensions()[0];
  const Function f{"f", grid};
  const Function g{"g", grid};
  const Function h{"h", grid};
  const TimeFunction u{"u", grid};
};

TEST_F(Equations, ReadingNeighboursOfTheTargetSweepsInPlace) {
  Operator({Eq(g, g[{x - 1}] + f), Eq(h, h[{x + 1}] + f), Eq(f, f[{x - 1}] + f[{x + 1}])}).apply();
  EXPECT_THAT(values_of(g), ElementsAre(1, 3, 6, 10, 15));
  EXPECT_THAT(values_of(h), ElementsAre(15, 14, 12, 9, 5));
  EXPECT_THAT(values_of(f), ElementsAre(2, 5, 9, 14, 14));
}

TEST_F(Equations, AnotherLevelInTheSameSlotIsReadBeforeItIsWritten) {
  const TimeFunction w("w", grid, {.save = Buffer(1)});
  assign(w, {1, 2, 3, 4, 5});
  Operator({Eq(w.forward(), w[{t, x - 1}] + w[{t, x + 1}])}).apply({.time_M = 0});
  EXPECT_THAT(values_of(w), ElementsAre(2, 4, 6, 8, 4));
}

TEST_F(Equations, ReadsOutsideTheGridGiveZero) {
  Operator({Eq(g, f[{x + 3}] + f[{x - 9}] + f[{x + 1e9}] + f[{-1e12}]), Eq(h, f[{20 * x - 38}])})
      .apply();
  EXPECT_THAT(values_of(g), ElementsAre(4, 5, 0, 0, 0));
  EXPECT_THAT(values_of(h), ElementsAre(0, 0, 3, 0, 0));
}

TEST_F(Equations, AStoreMayBeShiftedWithinTheGrid) {
  Operator({Eq(g[{x + 2}], f + 10, {SubDomain({SubDomain::left(3)})}), Eq(h, g[{x + 2}])}).apply();
  EXPECT_THAT(values_of(g), ElementsAre(0, 0, 11, 12, 13));
  EXPECT_THAT(values_of(h), ElementsAre(11, 12, 13, 0, 0));
}

TEST_F(Equations, AnEmptySubdomainReadsAndWritesNothing) {
  Operator({Eq(f, g[{1e11}] + g[{x + 1e11}], {SubDomain({SubDomain::middle(2, 3)})})}).apply();
  EXPECT_THAT(values_of(f), ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(Equations, SubdomainsAndFixedIndicesChooseNodes) {
  Operator({Eq(g, f, {grid.interior()}), Eq(g, g + 10, {SubDomain({SubDomain::left(2)})}),
            Eq(g, g + 20, {SubDomain({SubDomain::right(1)})}), Eq(g[{2}], f[{4}])})
      .apply();
  EXPECT_THAT(values_of(g), ElementsAre(10, 12, 5, 4, 20));
}

TEST_F(Equations, SubstitutingAnIndexThatIsAbsentChangesNothing) {
  Operator({Eq(g[{0}], f[{1}].subs(x, x + 1) + (2 * f[{2}]).subs(x, x + 1))}).apply();
  EXPECT_THAT(values_of(g), ElementsAre(8, 0, 0, 0, 0));
}

TEST_F(Equations, FunctionsAndPowersAreThoseOfMathematics) {
  const Expr formula = sin(f) + 2 * cos(f) + tan(f / 9) + tanh(f) + log(f) * exp(-f) + sqrt(f) +
                       Abs(3 - f) + pow(f, -1.5) + pow(-f, 3) / 50 + pow(f, 0) + pow(1.1, f) +
                       x / 2;
  Operator({Eq(g, formula)}).apply();
  Values expected;
  for (const double v : values_of(f)) {
    expected.push_back(std::sin(v) + 2 * std::cos(v) + std::tan(v / 9) + std::tanh(v) +
                       std::log(v) * std::exp(-v) + std::sqrt(v) + std::abs(3 - v) +
                       std::pow(v, -1.5) - v * v * v / 50 + 1 + std::pow(1.1, v) + (v - 1) / 2);
  }
  EXPECT_LT(relative_error(values_of(g), expected), 1e-6);
}

TEST_F(Equations, SolveGathersTheTargetFromAnywhere) {
  Operator({Eq(g, solve(-(f - g) * 3 + (g + 4) / 2 - (g - 2) * 1.5 + f, g))}).apply();
  EXPECT_THAT(values_of(g), ElementsAre(-1.5, -0.5, 0.5, 1.5, 2.5));
}

TEST_F(Equations, SharedPartsAreLoweredOnce) {
  Expr formula = f;
  for (int i = 0; i < 60; ++i) formula = Max(formula, formula - 1);
  Operator({Eq(g, formula)}).apply();
  EXPECT_EQ(values_of(g), values_of(f));
  EXPECT_THAT(formula.str(), testing::EndsWith("..."));
}

TEST_F(Equations, TheDeepestFormulaRuns) {
  Expr formula = f;
  for (int i = 0; i < 990; ++i) formula = formula + f[{x + i % 3}];
  Operator({Eq(g, formula)}).apply();
  EXPECT_EQ(g.data()(0), 1 + 330 * 6);
}

TEST_F(Equations, PrintAsTheyWereWritten) {
  EXPECT_EQ((-(f + 1) * u.forward() / (x.spacing() * t.spacing()) - (f - u.dt())).str(),
            "-(f(x) + 1)*u(t + 1, x)/(h_x*dt) - (f(x) - Derivative(u(t, x), t))");
  EXPECT_EQ(u.forward().subs(x, x - 1).subs(x, 2 * x).str(), "u(t + 1, 2*x - 1)");
}

TEST_F(Equations, ThoseWithoutTimeRunOnceUnlessTheyLieBetweenSteps) {
  const TimeFunction v("v", grid);
  Operator(
      {Eq(f, f + 1), Eq(u.forward(), u + 1), Eq(g, g + 1), Eq(v.forward(), v + g), Eq(h, h + g)})
      .apply({.time_M = 3});
  EXPECT_THAT(values_of(f), ElementsAre(2, 3, 4, 5, 6));
  EXPECT_THAT(values_of(g), Each(4));
  EXPECT_THAT(values_of(h), Each(4));
  EXPECT_EQ(v.data()(0, 0), 1 + 2 + 3 + 4);
}

TEST_F(Equations, PointsSpreadAndSampleLinearly) {
  const SparseFunction p("p", grid, {.coordinates = {{10}, {12.5}, {12.5}, {18}}});
  assign(p, {1, 4, 8, 2});
  Operator(p.inject(g, p * f) + p.interpolate(f * f + p)).apply();
  EXPECT_THAT(values_of(g), ElementsAre(1, 12 * 0.75 * 2, 12 * 0.25 * 3, 0, 10));
  EXPECT_THAT(values_of(p), ElementsAre(1 + 1, 5.25 + 4, 5.25 + 8, 25 + 2));
}

TEST_F(Equations, PointsAtTheEndsLeaveOutWhatLiesBeyond) {
  const Function half("half", grid, {.staggered = x});
  const SparseFunction p("p", grid, {.coordinates = {{10}, {18}}});
  const SparseFunction sinc("sinc", grid,
                            {.coordinates = {{10}, {18}}, .interpolation = Interpolation::sinc});
  assign(p, {2, 6});
  Operator(p.inject(half, p) + p.interpolate(1 / f, {.increment = true}) + sinc.inject(g, 1 / f) +
           sinc.interpolate(1 / f))
      .apply();
  EXPECT_THAT(values_of(half), ElementsAre(1, 0, 0, 3, 3));
  EXPECT_LT(relative_error(values_of(p), {3, 6.2}), 1e-6);
  EXPECT_LT(relative_error(values_of(g), {1, 0, 0, 0, 0.2}), 1e-6);
  EXPECT_LT(relative_error(values_of(sinc), {1, 0.2}), 1e-6);
}

TEST_F(Equations, NoPointsDoNothing) {
  const SparseTimeFunction none("none", grid, {.nt = 30});
  Operator(std::vector{Eq(u.forward(), u + 1)} + none.inject(u.forward(), none) +
           none.interpolate(u))
      .apply({.time_M = 19});
  EXPECT_THAT(u.data()[0].to_vector(), Each(20));
  EXPECT_EQ(none.data().size(), 0);
}

/// The steps that a run takes, in order.
Values steps_taken(const Grid& grid, std::vector<Eq> equations, const ApplyOptions& options = {}) {
  const Dimension x = grid.dimensions()[0];
  const Function queue("queue", grid);
  queue.data().fill(-1);
  const Expr is_last = Max(x - static_cast<double>(grid.shape()[0] - 2), 0);
  const Function moved("moved", grid);
  equations.emplace_back(moved, queue[{x + 1}] + is_last * grid.time_dim());
  equations.emplace_back(queue, moved, EqOptions{.implicit_dims = {grid.time_dim()}});
  Operator(equations).apply(options);
  Values steps = values_of(queue);
  std::erase(steps, -1);
  return steps;
}

// The expected steps are those of Devito 4.8.23.
TEST_F(Equations, DefaultStepsAreDevitos) {
  const TimeFunction saved("saved", grid, {.time_order = 2, .save = 4});
  const TimeFunction w("w", grid, {.time_order = 2});
  const SparseTimeFunction rec("rec", grid, {.nt = 4, .coordinates = {{10}}});
  const auto with_rec = [&](const Eq& eq) { return std::vector{eq} + rec.interpolate(w); };
  EXPECT_THAT(steps_taken(grid, {Eq(saved.forward(), saved + saved.backward())}),
              ElementsAre(1, 2));
  EXPECT_THAT(steps_taken(grid, {Eq(u.forward(), u), Eq(saved, u)}), ElementsAre(0, 1, 2));
  EXPECT_THAT(steps_taken(grid, rec.interpolate(w)), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(steps_taken(grid, with_rec(Eq(w.forward(), w + w.backward()))), ElementsAre(1, 2));
  EXPECT_THAT(steps_taken(grid, with_rec(Eq(w[{t + 2, x}], w))), ElementsAre(0, 1));
  EXPECT_THAT(steps_taken(grid, with_rec(Eq(w.backward(), w))), ElementsAre(3, 2, 1));
}

TEST_F(Equations, TimeRunsFromTheLevelsReadToThoseWritten) {
  const TimeFunction a("a", grid, {.time_order = 2}), b("b", grid, {.time_order = 2});
  const auto steps = [&](const std::vector<Eq>& equations) {
    return steps_taken(grid, equations, {.time_m = 2, .time_M = 4});
  };
  EXPECT_THAT(steps({Eq(a, a.forward())}), ElementsAre(4, 3, 2));
  EXPECT_THAT(steps({Eq(a, b.forward()), Eq(b, a.forward())}), ElementsAre(4, 3, 2));
  EXPECT_THAT(steps({Eq(a.backward(), b), Eq(b.backward(), a.backward())}), ElementsAre(4, 3, 2));
  EXPECT_THAT(steps({Eq(a.backward(), b[{t - 2, x}]), Eq(b.backward(), a[{t - 2, x}])}),
              ElementsAre(2, 3, 4));
  EXPECT_THAT(steps({Eq(a.backward(), 1)}), ElementsAre(2, 3, 4));
}

TEST_F(Equations, ABackwardRunUndoesAForwardOne) {
  const TimeFunction w("w", grid, {.time_order = 2, .space_order = 2, .save = 14});
  w.data()(0, 1) = 1;
  w.data()(1, 2) = 2;
  const Expr wave = w.dt2() - w.laplace();
  Operator({Eq(w.forward(), solve(wave, w.forward()))}).apply({.dt = 1.0});
  const Values history = values_of(w);
  for (int level = 0; level < 12; ++level) w.data()[level].fill(0);
  Operator({Eq(w.backward(), solve(wave, w.backward()))}).apply({.dt = 1.0});
  EXPECT_LT(relative_error(values_of(w), history), 1e-5);
}

}  // namespace
}  // namespace outboard::test
