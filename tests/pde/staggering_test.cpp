// Staggered schemes, vectors and tensors, against identities of calculus and linear algebra.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "pde/trial.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using testing::ElementsAre;

double dot(const Function& a, const Function& b) {
  const Values first = values_of(a), second = values_of(b);
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
}

struct Staggered : testing::Test {
  Function field(const Staggering& site, int order = 4) {
    Function made("f", grid, {.space_order = order, .staggered = site});
    random.fill(made, -1, 1);
    return made;
  }

  Random random{1};
  const Grid grid{{.shape = {9, 8}, .extent = {4, 7}, .dtype = DType::float64}};
  const Dimension x = grid.dimensions()[0];
  const Dimension y = grid.dimensions()[1];
};

TEST_F(Staggered, ATransposeIsTheAdjointBetweenAnyTwoSites) {
  const std::vector<Staggering> sites{Staggering(), NODE, x, -x, CELL};
  const std::vector<DerivativeOptions> kinds{
      {}, {.deriv_order = 2}, {.side = left}, {.x0 = {x + x.spacing() / 2}}};
  std::vector<std::array<Function, 4>> sets;
  std::vector<Eq> equations;
  for (std::size_t i = 0; i < sites.size() * sites.size(); ++i) {
    const Staggering& from = sites[i / sites.size()];
    // An x0 is a place in the cell, and so means the same stencil only on the same site.
    const DerivativeOptions& kind = kinds[i % (i % 6 == 0 ? 4 : 3)];
    const Staggering& to = sites[i % sites.size()];
    const auto [p, q, dp, dq] =
        sets.emplace_back(std::array{field(from), field(to), field(to), field(from)});
    equations.emplace_back(dp, Derivative(p, x, kind));
    equations.emplace_back(dq, Derivative(q, x, kind).T());
  }
  (void)Trial(Operator(equations)).interpreted({});
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const auto& [p, q, dp, dq] = sets[i];
    EXPECT_NEAR(dot(dp, q), dot(p, dq), 1e-11) << equations[2 * i].str();
  }
}

// Devito takes the first two half a cell away, and drops the third's term along x.
TEST_F(Staggered, EveryPartIsTakenWhereTheLeftSideLies) {
  const Function n = field(NODE, 2);
  const TimeFunction u("u", grid);
  const Function mixed = field(CELL), rate = field(x), curvature = field(x);
  const Expr px = x * x.spacing(), py = y * y.spacing();
  Operator({Eq(n, px * px * (px + py)), Eq(u, 0), Eq(u.forward(), px), Eq(mixed, n.dx().dy()),
            Eq(rate, u.dt()), Eq(curvature, n.laplace())})
      .apply({.time_M = 0, .dt = 0.25});
  const double at_x = 3.5 * 0.5;
  EXPECT_NEAR(mixed.data<double>()(3, 2), 2 * at_x, 1e-12);
  EXPECT_NEAR(rate.data<double>()(3, 2), at_x / 0.25, 1e-12);
  EXPECT_NEAR(curvature.data<double>()(3, 2), 6 * at_x + 2 * 2, 1e-12);
}

TEST_F(Staggered, DerivativesOfOrderZeroInterpolate) {
  const Function f = field({}), half = field(x);
  Operator({Eq(f, pow(x, 3)), Eq(half, Derivative(f, x, {.deriv_order = 0}))}).apply();
  EXPECT_NEAR(half.data<double>()(3, 0), 3.5 * 3.5 * 3.5, 1e-12);
}

TEST_F(Staggered, ASincIsCentredOnTheFieldsOwnValues) {
  const Function half("half", grid, {.staggered = x});
  const SparseFunction point("p", grid,
                             {.coordinates = {{1.75, 2}}, .interpolation = Interpolation::sinc});
  Operator(point.inject(half, 5)).apply();
  EXPECT_NEAR(half.data<double>()(3, 2), 5, 1e-12);
  EXPECT_NEAR(norm(half, 1), 5, 1e-12);
}

TEST(Averages, HarmonicOnesAreZeroBesideAZero) {
  const Grid grid({.shape = {5}});
  const Function mu("mu", grid, {.avg_mode = Average::harmonic});
  const Function half("half", grid, {.staggered = grid.dimensions()[0]});
  assign(mu, {2, 6, 0, 0, 4});
  Operator({Eq(half, mu)}).apply();
  EXPECT_THAT(values_of(half), ElementsAre(testing::DoubleNear(3, 1e-6), 0, 0, 0, 0));
}

TEST(Tensors, CurlOfAGradientAndDivergenceOfACurlVanish) {
  const Grid grid({.shape = {6, 5, 7}, .dtype = DType::float64, .periodic = {true, true, true}});
  const std::vector<Dimension> d = grid.dimensions();
  const Function potential("potential", grid, {.space_order = 2, .staggered = NODE});
  const Function sources("sources", grid, {.staggered = CELL});
  const VectorFunction edges("edges", grid, {.space_order = 2});
  const VectorFunction faces(
      "faces", grid, {.space_order = 2, .staggered = {{d[1], d[2]}, {d[0], d[2]}, {d[0], d[1]}}});
  Random random(2);
  random.fill(potential, -1, 1);
  Operator({Eq(edges, grad(potential))}).apply();
  const Operator curling({Eq(faces, curl(edges)), Eq(sources, div(faces))});
  curling.apply();
  EXPECT_GT(norm(edges[2]), 1);
  EXPECT_LT(norm(faces[0]) + norm(faces[1]) + norm(faces[2]), 1e-11);

  for (int i = 0; i < 3; ++i) random.fill(edges[i], -1, 1);
  curling.apply();
  EXPECT_GT(norm(faces[1]), 1);
  EXPECT_LT(norm(sources), 1e-11);
}

TEST(Tensors, ProductsAreThoseOfMatrices) {
  const auto numbers = [](const auto& tensor) {
    Values values;
    for (const Expr& component : tensor.components()) values.push_back(component.number().value());
    return values;
  };
  const Tensor a(2, 3, {1, 2, 3, 4, 5, 6});
  const Vector v({1, 0, -2});
  EXPECT_THAT(numbers(a * v), ElementsAre(-5, -8));
  EXPECT_THAT(numbers(a * a.T()), ElementsAre(14, 32, 32, 77));
  EXPECT_THAT(numbers(Vector({2, 3}) * v.T()), ElementsAre(2, 0, -4, 3, 0, -6));
  EXPECT_THAT(numbers(1 - 2 * (a * diag(v)).diagonal() / 4), ElementsAre(0.5, 1));
  EXPECT_EQ((a * a.T()).trace().number(), 91);
  EXPECT_EQ(v.dot(-v + 1).number(), -6);
}

TEST(Tensors, AssignEachOfTheirFieldsOnce) {
  const Grid grid({.shape = {1, 1}});
  const TensorFunction symmetric("s", grid), diagonal("d", grid, {.diagonal = true});
  const Tensor values(2, 2, {1, 2, 3, 4});
  Operator({Eq(symmetric, 10), Inc(symmetric, values), Eq(diagonal, values)}).apply();
  EXPECT_TRUE(identical(symmetric(0, 1), symmetric(1, 0)));
  EXPECT_EQ(symmetric(1, 0).name(), "s_xy");
  EXPECT_THAT(values_of(symmetric(0, 1)), ElementsAre(13));
  EXPECT_THAT(values_of(diagonal(1, 1)), ElementsAre(4));
}

}  // namespace
}  // namespace outboard::test
