// Fields and constants that stand in for others during one run.

#include <gmock/gmock.h>

#include "helpers/surroundings.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

struct Replace : testing::Test {
  Replace() { assign(m, {1, 2, 3}); }

  const Grid grid{{.shape = {3}, .extent = {2}}};
  const Dimension x = grid.dimensions()[0];
  const Constant c{"c", 10};
  const Function m{"m", grid};
  const TimeFunction u{"u", grid};
  const SparseTimeFunction rec{"rec", grid, {.nt = 3, .coordinates = {{1}}}};
  const Operator op{std::vector{Eq(u.forward(), u + c * m)} + rec.interpolate(u)};
};

TEST_F(Replace, AnOperatorListsWhatItNames) {
  std::vector<std::string> names;
  for (const Function& field : op.fields()) names.push_back(field.name());
  EXPECT_THAT(names, ElementsAre("u", "m", "rec", "rec_coords"));
  ASSERT_EQ(op.constants().size(), 1);
  EXPECT_TRUE(identical(op.constants()[0], c));
  EXPECT_FALSE(op.uses_dt());
}

TEST_F(Replace, HoldsForOneRun) {
  const Function other("other", Grid({.shape = {3}, .extent = {2}})), state = u.zeros_like();
  assign(other, {4, 5, 6});
  op.apply({.replace = {{m, other}, {u, state}, {c, 100}}});
  EXPECT_THAT(values_of(rec), ElementsAre(0, 500, 0));
  EXPECT_THAT(values_of(state), ElementsAre(800, 1000, 1200, 400, 500, 600));
  EXPECT_THAT(values_of(u), Each(0));
  op.apply();
  EXPECT_THAT(values_of(rec), ElementsAre(0, 20, 0));
}

TEST_F(Replace, ASparseFunctionBringsItsPointsAndStepsWithoutCompiling) {
  const SparseTimeFunction more("more", grid, {.nt = 5, .coordinates = {{0}, {1.5}}});
  op.apply({.time_M = -1});
  const std::int64_t compiled = counters().compilations;
  op.apply({.replace = {{rec, more}, {c, Constant("one", 1)}}});
  EXPECT_THAT(values_of(more), ElementsAre(0, 0, 1, 2.5, 2, 5, 3, 7.5, 0, 0));
  EXPECT_EQ(counters().compilations, compiled);

  const SparseTimeFunction outside("outside", grid, {.nt = 3, .coordinates = {{9}}});
  EXPECT_THAT(message_of(Error::Kind::value, [&] { op.apply({.replace = {{rec, outside}}}); }),
              HasSubstr("sparse function \"outside\": point 0 at (9)"));
}

TEST_F(Replace, TheLayoutMayDiffer) {
  const Function wide("wide", grid, {.space_order = 20, .dtype = DType::float64});
  const TimeFunction saved("saved", grid, {.save = 3});
  assign(wide, {7, 8, 9});
  op.apply({.replace = {{m, wide}, {u, saved}}});
  EXPECT_THAT(values_of(saved), ElementsAre(0, 0, 0, 70, 80, 90, 140, 160, 180));
}

TEST_F(Replace, FieldsMaySwapOrBecomeOne) {
  const Function n("n", grid);
  const Operator shifting({Eq(n, m[{x - 1}] + 1)});
  shifting.apply({.replace = {{n, m}}});
  EXPECT_THAT(values_of(m), ElementsAre(1, 2, 3));
  assign(n, {5, 6, 7});
  shifting.apply({.replace = {{n, m}, {m, n}}});
  EXPECT_THAT(values_of(m), ElementsAre(1, 6, 7));
}

TEST_F(Replace, WhatDoesNotFitIsRefused) {
  const auto refusal = [&](const Expr& old, const Expr& replacement,
                           Error::Kind kind = Error::Kind::value) {
    return message_of(kind, [&] { op.apply({.replace = {{old, replacement}}}); });
  };
  EXPECT_THAT(refusal(Function("n", grid), m), HasSubstr("n(x) cannot be replaced, as it is not"));
  EXPECT_THAT(refusal(m, u), HasSubstr("cannot replace field \"m\".\nIt must have the same dim"));
  EXPECT_THAT(refusal(m, Function("n", Grid({.shape = {4}}))), HasSubstr("of the same shape"));
  EXPECT_THAT(refusal(m, Function("n", grid, {.staggered = x})), HasSubstr("same staggering"));
  EXPECT_THAT(refusal(m, 1, Error::Kind::type), HasSubstr("by another field, but not by 1"));
  EXPECT_THAT(refusal(c, m, Error::Kind::type), HasSubstr("by a number or a constant"));
  EXPECT_THAT(refusal(rec.coordinates(), SparseFunction("p", grid, {.npoint = 2}).coordinates()),
              HasSubstr("does not fit sparse function \"rec\" as its coordinates"));
}

}  // namespace
}  // namespace outboard::test
