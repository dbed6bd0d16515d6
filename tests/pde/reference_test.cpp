// The cases of tests/data, written as a user would.

#include <gtest/gtest.h>

#include "pde/npz.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;

class Reference : public testing::TestWithParam<DType> {
 protected:
  Grid load(const std::string& name) {
    file_ = read_npz(OUTBOARD_SOURCE_DIR "/tests/data/" + name + ".npz");
    GridOptions options{.origin = file_.at("origin"), .dtype = GetParam()};
    for (const double nodes : file_.at("shape")) {
      options.extent.push_back((nodes - 1) * file_.at("spacing")[options.shape.size()]);
      options.shape.push_back(static_cast<std::int64_t>(nodes));
    }
    return Grid(options);
  }

  double number(const std::string& name) { return file_.at(name).at(0); }
  int order() { return static_cast<int>(number("order")); }
  std::int64_t nt() { return static_cast<std::int64_t>(number("nt")); }

  Function coefficient(const std::string& name, const Grid& grid,
                       const FunctionOptions& options = {}) {
    Function field(name, grid, options);
    assign(field, file_.at(name));
    return field;
  }

  TimeFunction unknown(const std::string& name, const Grid& grid) {
    TimeFunction field(name, grid, {.space_order = order()});
    Values levels = file_.at(name + "0");
    levels.insert(levels.end(), file_.at(name + "0").begin(), file_.at(name + "0").end());
    assign(field, levels);
    return field;
  }

  SparseTimeFunction points(const std::string& name, const Grid& grid) {
    const Values& coordinates = file_.at(name + "_coords");
    SparseTimeFunction field(name, grid,
                             {.npoint = std::ssize(coordinates) / grid.dim(), .nt = nt()});
    assign(field.coordinates(), coordinates);
    return field;
  }

  void run(const std::vector<Eq>& equations) {
    Operator(equations).apply({.time_m = 0, .time_M = nt() - 1, .dt = number("dt")});
  }

  void expect(const std::string& name, const Values& got) {
    EXPECT_LT(relative_error(got, file_.at(name)), GetParam() == DType::float64 ? 1e-10 : 1e-3)
        << name;
  }

  void expect_last_level(const TimeFunction& field) {
    const Values all = values_of(field);
    const std::int64_t size = std::ssize(all) / field.shape()[0];
    const auto first = all.begin() + nt() % field.shape()[0] * size;
    expect("out_" + field.name(), {first, first + size});
  }

  void acoustic(const std::string& name) {
    const Grid grid = load(name);
    const Function m = coefficient("m", grid), eta = coefficient("eta", grid);
    const TimeFunction u("u", grid, {.time_order = 2, .space_order = order()});
    const SparseTimeFunction src = points("src", grid), rec = points("rec", grid);
    assign(src, file_.at("src"));
    const Expr dt = grid.stepping_dim().spacing();
    const Expr wave = m * u.dt2() + eta * u.dt() - u.laplace();
    run(std::vector{Eq(u.forward(), solve(wave, u.forward()))} +
        src.inject(u.forward(), src * dt * dt / m) + rec.interpolate(u));
    expect("out_rec", values_of(rec));
    expect_last_level(u);
  }

 private:
  Arrays file_;
};

TEST_P(Reference, Acoustic2d) { acoustic("acoustic2d"); }
TEST_P(Reference, Acoustic3d) { acoustic("acoustic3d"); }

TEST_P(Reference, Heat2d) {
  const Grid grid = load("heat2d");
  const Function alpha = coefficient("alpha", grid), q = coefficient("q", grid);
  const Function x_low =
      coefficient("x_low", grid, {.dimensions = {grid.time_dim()}, .shape = {nt()}});
  const TimeFunction u = unknown("u", grid);
  const auto edge = [&](const Expr& value, SubDomain::Range x, SubDomain::Range z) {
    return Eq(u.forward(), value, {SubDomain({x, z})});
  };
  run({Eq(u.forward(), solve(u.dt() - alpha * u.laplace() - q, u.forward()), {grid.interior()}),
       edge(x_low, SubDomain::left(1), SubDomain::all()),
       edge(number("x_high"), SubDomain::right(1), SubDomain::all()),
       edge(number("z_low"), SubDomain::middle(1, 1), SubDomain::left(1)),
       edge(number("z_high"), SubDomain::middle(1, 1), SubDomain::right(1))});
  expect_last_level(u);
}

TEST_P(Reference, Burgers2d) {
  const Grid grid = load("burgers2d");
  const Constant nu("nu", number("nu"));
  const TimeFunction u = unknown("u", grid), v = unknown("v", grid);
  const auto upwind = [&](const Expr& speed, const Expr& f, const Dimension& x) {
    const Expr ahead = Derivative(f, x, {.fd_order = 1});
    return Max(speed, 0) * ahead.subs(x, x - 1) + Min(speed, 0) * ahead;
  };
  const auto step = [&](const TimeFunction& f) {
    const Expr advection = upwind(u, f, grid.dimensions()[0]) + upwind(v, f, grid.dimensions()[1]);
    return Eq(f.forward(), solve(f.dt() + advection - nu * f.laplace(), f.forward()),
              {grid.interior()});
  };
  run({step(u), step(v)});
  expect_last_level(u);
  expect_last_level(v);
}

TEST_P(Reference, BlackScholes1d) {
  const Grid grid = load("blackscholes1d");
  const TimeFunction v = unknown("v", grid);
  const Dimension t = grid.time_dim(), x = grid.dimensions()[0];
  const Constant sigma("sigma", number("sigma")), rate("rate", number("rate"));
  const Expr price = grid.origin()[0] + x * x.spacing();
  const Expr growth = pow(sigma * price, 2) * v.dx2() / 2 + rate * price * v.dxc() - rate * v;
  run({Eq(v.forward(), solve(v.dt() - growth, v.forward()), {grid.interior()}),
       Eq(v[{t + 1, 0}], 0),
       Eq(v.forward(), price - number("strike") * exp(-rate * (t + 1) * t.spacing()),
          {SubDomain({SubDomain::right(1)})})});
  expect_last_level(v);
}

INSTANTIATE_TEST_SUITE_P(, Reference, testing::Values(DType::float32, DType::float64),
                         [](const auto& test) { return test.index == 0 ? "float32" : "float64"; });

}  // namespace
}  // namespace outboard::test
