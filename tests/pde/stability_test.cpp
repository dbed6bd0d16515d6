// Limits on dt, against their closed forms and against runs on either side of them.

#include <gmock/gmock.h>

#include <cmath>

#include "helpers/surroundings.hpp"
#include "pde/stability/spectral_radius.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using pde::detail::Complex;
using pde::detail::Matrix;
using testing::HasSubstr;

Eq advance(const TimeFunction& u, const Expr& residual, const EqOptions& options = {}) {
  return {u.forward(), solve(residual, u.forward()), options};
}

/// A limit is on the safe side of the true one, and close to it.
auto is_limit(double exact) {
  return testing::AllOf(testing::Le(exact), testing::Gt(exact * (1 - 1e-4)));
}

TEST(SpectralRadius, IsThatOfASimilarTriangularMatrix) {
  Random random(4);
  for (int trial = 0; trial < 200; ++trial) {
    const int size = random.between(1, 9);
    const auto number = [&] { return Complex(random.real(-1, 1), random.real(-1, 1)); };
    Matrix a(size, std::vector<Complex>(size));
    double radius = 0;
    for (int i = 0; i < size; ++i) {
      for (int j = i; j < size; ++j) a[i][j] = number();
      if (trial % 2 == 0) a[i][i] /= std::abs(a[i][i]);
      radius = std::max(radius, std::abs(a[i][i]));
    }
    for (int mix = 0; mix < 3 * size; ++mix) {
      const int i = random.between(0, size - 1), j = random.between(0, size - 1);
      const Complex by = number();
      for (int k = 0; k < size && i != j; ++k) a[i][k] += by * a[j][k];
      for (int k = 0; k < size && i != j; ++k) a[k][j] -= by * a[k][i];
    }
    for (int k = 1; k < size; ++k) a[0][k] *= 1e12, a[k][0] /= 1e12;
    EXPECT_NEAR(pde::detail::spectral_radius(a), radius, 1e-6) << trial;
  }
  EXPECT_NEAR(pde::detail::spectral_radius({{0, 2, 0}, {0, 0, 2}, {2, 0, 0}}), 2, 1e-12);
}

struct StableDt : testing::Test {
  const Grid grid{{.shape = {101, 81}, .extent = {1000, 400}}};
  const Dimension t = grid.time_dim();
  const double inverse_squares = 1 / 100.0 + 1 / 25.0;
  const Function m{"m", grid};
  const TimeFunction u{"u", grid, {.space_order = 2}};
  const TimeFunction w{"w", grid, {.time_order = 2, .space_order = 4}};
  Random random{5};
};

TEST_F(StableDt, OfAWaveIsSetByItsOneFastestNode) {
  random.fill(m, 0.2, 0.4);
  m.data()(37, 11) = 1 / 16.0F;
  const SparseTimeFunction src("src", grid, {.npoint = 1, .nt = 9});
  const Function image("image", grid);
  const Operator op(std::vector<Eq>{advance(w, m * w.dt2() - w.laplace()), Inc(image, w * w)} +
                    src.inject(w.forward(), src) + src.interpolate(w));
  EXPECT_THAT(op.stable_dt(), is_limit(2 / (4 * std::sqrt(16 / 3.0 * inverse_squares))));
  const Operator backward({Eq(w.backward(), solve(m * w.dt2() - w.laplace(), w.backward()))});
  EXPECT_NEAR(backward.stable_dt(), op.stable_dt(), 1e-6);
}

TEST_F(StableDt, OfDiffusionIgnoresBoundaryConditions) {
  const Dimension x = grid.dimensions()[0], y = grid.dimensions()[1];
  const Constant alpha("alpha", 3);
  const Operator op({advance(u, u.dt() - alpha * u.laplace() - sin(t), {grid.interior()}),
                     Eq(u[{t + 1, 0, y}], 2 * u[{t + 1, 1, y}] - u[{t + 1, 2, y}]),
                     Eq(u.forward(), u[{t + 1, x, y - 1}],
                        {SubDomain({SubDomain::all(), SubDomain::right(1)})})});
  EXPECT_THAT(op.stable_dt(), is_limit(1 / (2 * 3 * inverse_squares)));
  alpha.data() = 6;
  EXPECT_THAT(op.stable_dt(), is_limit(1 / (2 * 6 * inverse_squares)));
}

TEST_F(StableDt, FindsAWorstWaveThatIsNotTheShortest) {
  // The fourth-order symbol (8 sin k - sin 2k) / 6 peaks where cos k = 1 - sqrt(3 / 2).
  const double k = std::acos(1 - std::sqrt(1.5));
  const Operator leapfrog({advance(w, w.dtc() + 2 * w.dx())});
  EXPECT_THAT(leapfrog.stable_dt(), is_limit(10 / (2 * (8 * std::sin(k) - std::sin(2 * k)) / 6)));
  const Expr position = grid.dimensions()[0] * grid.dimensions()[0].spacing();
  EXPECT_THAT(Operator({advance(u, u.dt() - position * u.dx())}).stable_dt(), is_limit(0.01));
}

TEST_F(StableDt, OfAnElasticSystemInSIUnits) {
  const Grid box({.shape = {5, 6, 7}, .extent = {40, 50, 60}});
  const Function b("b", box), lam("lam", box), mu("mu", box, {.avg_mode = Average::harmonic});
  b.data().fill(1 / 2048.0F);
  lam.data().fill(0x1p33F);
  mu.data().fill(0x1p32F);
  const VectorTimeFunction v("v", box, {.space_order = 4});
  const TensorTimeFunction s("s", box, {.space_order = 4});
  const Expr dt = box.time_dim().spacing();
  const Tensor strain = grad(v.forward()) + grad(v.forward()).transpose(false);
  const Operator op({Eq(v.forward(), v + dt * b * div(s)),
                     Eq(s.forward(), s + dt * (lam * diag(div(v.forward())) + mu * strain))});
  EXPECT_THAT(op.stable_dt(), is_limit(10 / (std::sqrt(3 * 0x1p23) * (9 / 8.0 + 1 / 24.0))));
}

TEST_F(StableDt, SeparatesRunsThatLastFromThoseThatDoNot) {
  const Function flux("flux", grid, {.space_order = 4}), eta("eta", grid);
  eta.data().fill(0.05F);
  const Operator op(
      {Eq(flux, w.dx()), advance(w, w.dt2() + eta * w.dt() - flux.dx() - w.dy2() + 0.01 * w)});
  const auto size_after = [&](double dt) {
    random.fill(w, -1, 1);
    op.apply({.time_M = 300, .dt = dt, .check_finite = false});
    return norm(w, INFINITY);
  };
  EXPECT_LT(size_after(op.stable_dt()), 100);
  EXPECT_FALSE(size_after(1.02 * op.stable_dt()) < 1e6);
}

TEST_F(StableDt, IsInfiniteIfNothingGrows) {
  EXPECT_EQ(Operator({advance(u, u.dt() + u.forward())}).stable_dt(), INFINITY);
}

TEST_F(StableDt, SaysWhyThereIsNone) {
  const auto refusal = [](const Eq& eq) {
    return message_of(Error::Kind::value, [&] { (void)Operator({eq}).stable_dt(); });
  };
  EXPECT_THAT(refusal(advance(u, u.dt() + u * u.dx())), HasSubstr("field \"u\" is not linear"));
  EXPECT_THAT(refusal(advance(u, u.dt() + u.dxc())), HasSubstr("field \"u\" grows at any dt"));
  EXPECT_THAT(refusal(advance(w, m * w.dt2() - w.laplace())), HasSubstr("at node (0, 0)"));
  EXPECT_THAT(refusal(advance(u, u.dt() - t * u.laplace())), HasSubstr("depend on the step"));
  EXPECT_THAT(refusal(Eq(u.forward(), u)), HasSubstr("the equations do not use dt"));
}

}  // namespace
}  // namespace outboard::test
