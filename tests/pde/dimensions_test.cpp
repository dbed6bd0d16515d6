// Conditional dimensions, the user's own, sums over them, and fields of other types.

#include <gmock/gmock.h>

#include <cmath>

#include "helpers/surroundings.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

struct Dimensions : testing::Test {
  Dimensions() { assign(f, {1, -2, 3, -4, 5}); }

  /// The values at the first node, level by level.
  static Values history(const Function& field) {
    Values values;
    for (std::int64_t i = 0; i < field.shape()[0]; ++i) values.push_back(field.data()(i, 0));
    return values;
  }

  const Grid grid{{.shape = {5}, .extent = {8}}};
  const Dimension t = grid.time_dim();
  const Dimension x = grid.dimensions()[0];
  const Dimension i{"i"};
  const Function f{"f", grid};
  const Function g{"g", grid};
  const TimeFunction u{"u", grid};
  const Eq count{u.forward(), u + 1};
};

TEST_F(Dimensions, AFactorKeepsEveryFewSteps) {
  const ConditionalDimension some("some", t, {.factor = 4});
  const TimeFunction kept("kept", grid, {.save = 5, .time_dim = some});
  const SparseTimeFunction rec("rec", grid, {.npoint = 1, .nt = 6, .time_dim = some});
  const Operator op(std::vector{count, Eq(kept, u + 100 * some)} + rec.interpolate(u));
  op.apply();
  EXPECT_THAT(history(kept), ElementsAre(0, 104, 208, 312, 416));
  EXPECT_THAT(values_of(rec), ElementsAre(0, 4, 8, 12, 16, 0));
  // As in Devito, the run goes on until the step before the next level.
  EXPECT_THAT(u.data()[0].to_vector(), Each(20));
  EXPECT_THAT(message_of(Error::Kind::index, [&] { op.apply({.time_M = 20}); }),
              HasSubstr("step 20 needs level 5 of field \"kept\""));
}

TEST_F(Dimensions, KeptStepsAreReadBackwardAndDifferentiatedAtTheirOwnSpacing) {
  const ConditionalDimension some("some", t, {.factor = 3});
  const TimeFunction kept("kept", grid, {.save = 4, .time_dim = some});
  Operator({Eq(kept, t * t)}).apply();
  Operator({Eq(u.backward(), u + 1), Inc(g, u * kept.dt())}).apply({.dt = 0.5});
  // Steps 8 down to 1 run, so u is 2 at step 6 and 5 at step 3.
  EXPECT_THAT(values_of(g), Each(testing::DoubleNear((2 * (81 - 36) + 5 * (36 - 9)) / 1.5, 1e-4)));
}

// The levels are those that Devito 4.8.23 writes.
TEST_F(Dimensions, AWindowIsNumberedFromItsStart) {
  const Constant from("from", 3);
  const ConditionalDimension window("window", t, {.condition = And(Gt(t, 3), Le(t, 6))});
  const ConditionalDimension late("late", t, {.factor = 2, .condition = Ge(t, from)});
  const TimeFunction a("a", grid, {.save = 3, .time_dim = window});
  const TimeFunction b("b", grid, {.save = 4, .time_dim = late});
  const Operator op({count, Eq(a, t), Eq(b, t)});
  op.apply({.time_M = 9});
  EXPECT_THAT(history(a), ElementsAre(4, 5, 6));
  EXPECT_THAT(history(b), ElementsAre(4, 6, 8, 0));
  EXPECT_THAT(message_of(Error::Kind::value, [&] { op.apply({.time_M = 12}); }),
              HasSubstr("needs index 4 of field \"b\" along late, which runs from 0 to 3"));
}

TEST_F(Dimensions, AConditionOnValuesChoosesNodes) {
  const ConditionalDimension positive("positive", x, {.condition = Gt(f, 0)});
  const Function number("number", grid, {.dimensions = {i}, .shape = {2}});
  const SparseFunction point("point", grid, {.coordinates = {{1}}});
  g.data().fill(7);
  Operator(std::vector<Eq>{Eq(g, 2 * f, {.implicit_dims = {positive}}),
                           Inc(number[{1}], 1, {.implicit_dims = {positive}})} +
           point.inject({g}, 10, {.implicit_dims = {positive}}))
      .apply();
  EXPECT_THAT(values_of(g), ElementsAre(2 + 5, 7, 6, 7, 10));
  EXPECT_THAT(values_of(number), ElementsAre(0, 3));
}

TEST_F(Dimensions, AConditionOnOneValueStopsTheSteps) {
  const ConditionalDimension until("until", t, {.condition = Lt(g[{0}], 10)});
  Operator({Inc(g, 3, {.implicit_dims = {until}})}).apply({.time_M = 19});
  EXPECT_THAT(values_of(g), Each(12));
}

TEST_F(Dimensions, AFactorInSpaceCoarsensTheGrid) {
  const ConditionalDimension even("even", x, {.factor = 2});
  const Function coarse("coarse", grid, {.dimensions = {even}, .shape = {3}});
  Operator({Eq(coarse, f + f[{x + 1}] * x), Eq(g, coarse + even)}).apply();
  EXPECT_THAT(values_of(coarse), ElementsAre(1, 3 - 4 * 2, 5));
  EXPECT_THAT(values_of(g), ElementsAre(1, 0, -5 + 1, 0, 5 + 2));
}

TEST_F(Dimensions, ImplicitTimeRepeatsAnEquation) {
  Operator({Eq(g, g + f, {.implicit_dims = {t}})}).apply({.time_m = 2, .time_M = 4});
  EXPECT_THAT(values_of(g), ElementsAre(3, -6, 9, -12, 15));
}

TEST_F(Dimensions, AnyFormulaOfTheStepIsALevel) {
  const Function list("list", {.dimensions = {i}, .shape = {4}});
  const TimeFunction saved("saved", grid, {.save = 4});
  assign(list, {5, 6, 7, 8});
  const Operator op({Eq(saved[{3 - t, x}], list[{t}] + 10 * list[{Mod(2 * t, 3)}])});
  op.apply();
  EXPECT_THAT(history(saved), ElementsAre(58, 67, 76, 55));
  const Operator doubling({Eq(g, saved[{2 * t, x}])});
  EXPECT_THAT(message_of(Error::Kind::value, [&] { doubling.apply({.time_M = 2}); }),
              HasSubstr("needs index 4 of field \"saved\""));
}

TEST_F(Dimensions, IncSumsOverWhatTheLeftSideLacks) {
  const Dimension j("j");
  const Function a("a", {.dimensions = {i, j}, .shape = {2, 3}});
  const Function b("b", {.dimensions = {j}, .shape = {3}});
  const Function c("c", {.dimensions = {i}, .shape = {2}});
  assign(a, {1, 2, 3, 4, 5, 6});
  assign(b, {1, 0, -2});
  assign(c, {100, 200});
  Operator({Inc(c, a * b)}).apply();
  EXPECT_THAT(values_of(c), ElementsAre(95, 192));

  const Function energy("energy", grid, {.dimensions = {t}, .shape = {4}});
  Operator({count, Inc(energy, u * f * f, {grid.interior()})}).apply();
  EXPECT_THAT(values_of(energy), ElementsAre(0, 29, 58, 0));
}

TEST_F(Dimensions, ARangeOfTheUsersStopsShortOfAShiftedRead) {
  const Function a("a", {.dimensions = {i}, .shape = {4}}), b = a.zeros_like();
  assign(a, {1, 4, 9, 16});
  b.data().fill(-1);
  Operator({Eq(b, a[{i + 1}] - a)}).apply();
  EXPECT_THAT(values_of(b), ElementsAre(3, 5, 7, -1));
}

TEST_F(Dimensions, MayComeInAnyOrder) {
  const Grid plane({.shape = {2, 3}});
  const Dimension px = plane.dimensions()[0], py = plane.dimensions()[1];
  const Function turned("turned", plane, {.dimensions = {py, Dimension("two", 2), px}});
  const Function plain("plain", plane);
  Operator({Eq(plain, 10 * px + py), Eq(turned, plain * turned.dimensions()[1]),
            Eq(plain, turned[{py + 1, 1, px}])})
      .apply();
  EXPECT_THAT(values_of(turned), ElementsAre(0, 0, 0, 10, 0, 0, 1, 11, 0, 0, 2, 12));
  EXPECT_THAT(values_of(plain), ElementsAre(1, 2, 0, 11, 12, 0));
}

TEST_F(Dimensions, DataCanIndexAndNeverReadsOutside) {
  const Function where("where", grid, {.dtype = DType::int32}), h("h", grid);
  const Function table("table", {.dimensions = {i}, .shape = {2}});
  assign(where, {4, 1, -2147483648.0, 2147483647, 0});
  assign(table, {100, 200});
  assign(h, {2.9, -0.1, NAN, 1e30, -INFINITY});
  Operator({Eq(g, f[{where}] + table[{where}]), Eq(h, f[{floor(h)}]),
            Eq(where, 2.5 * f + 1e20 * CondEq(x, 4))})
      .apply();
  EXPECT_THAT(values_of(g), ElementsAre(5, 198, 0, 0, 101));
  EXPECT_THAT(values_of(h), ElementsAre(3, 0, 0, 0, 0));
  EXPECT_THAT(values_of(where), ElementsAre(2, -5, 7, -10, 2147483647));
}

TEST_F(Dimensions, AFloat64FieldMakesItsEquationFloat64) {
  const Function wide("wide", grid, {.dtype = DType::float64});
  Operator({Eq(wide, f + 1e-10), Eq(g, (wide - f) * 1e10)}).apply();
  EXPECT_THAT(values_of(g), Each(testing::DoubleNear(1, 1e-4)));
}

TEST_F(Dimensions, NormsAndLongSumsKeepTheirPrecision) {
  EXPECT_DOUBLE_EQ(norm(f), std::sqrt(55));
  EXPECT_EQ(norm(f, 1), 15);
  EXPECT_NEAR(norm(f, 3), std::cbrt(225), 1e-13);
  EXPECT_EQ(norm(f, INFINITY), 5);
  EXPECT_EQ(norm(g), 0);
  g.data()(1) = NAN;
  EXPECT_TRUE(std::isnan(norm(g)));

  const Function many("many", Grid({.shape = {300, 400}}));
  const Function total("total", {.dimensions = {i}, .shape = {1}});
  many.data().fill(0.1F);
  Operator({Inc(total[{0}], many)}).apply();
  EXPECT_FLOAT_EQ(total.data()(0), 12'000);
}

}  // namespace
}  // namespace outboard::test
