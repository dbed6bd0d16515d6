// Formulas against what Devito makes of them. tests/data/devito_cases.py lists the same, in order.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "pde/npz.hpp"
#include "pde/trial.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;

struct Devito : testing::Test {
  template <class Field>
  Field filled(Field field) const {
    assign(field, arrays.at(field.name()));
    return field;
  }

  Function field(const std::string& name, int order, const Staggering& staggered = {}) const {
    return filled(Function(name, grid, {.space_order = order, .staggered = staggered}));
  }

  const Arrays arrays = read_npz(OUTBOARD_SOURCE_DIR "/tests/data/devito_cases.npz");
  const Grid grid{{.shape = {7, 6}, .extent = {3, 4}, .dtype = DType::float64}};
};

TEST_F(Devito, DiscretisesAsWeDo) {
  const Dimension x = grid.dimensions()[0], y = grid.dimensions()[1];
  const Expr hx = x.spacing(), hy = y.spacing();
  const Function m = field("m", 2), m0 = field("m0", 0), f1 = field("f1", 1);
  const Function f = field("f", 2), f3 = field("f3", 3), f4 = field("f4", 4);
  const Function n = field("n", 2, NODE), n4 = field("n4", 4, NODE);
  const Function a = field("a", 2, x), a4 = field("a4", 4, x);
  const Function b = field("b", 2, y), neg = field("neg", 2, -x);
  const Function row = filled(Function("row", grid, {.dimensions = {x}}));
  const Function w = filled(Function("w", grid, {.dimensions = {x, y, Dimension("k", 3)}}));
  const TimeFunction v = filled(TimeFunction("v", grid, {.space_order = 2, .staggered = x}));
  const VectorFunction vec("vec", grid, {.space_order = 4});
  const TensorFunction ten("ten", grid, {.space_order = 4, .symmetric = false});
  for (const Function& part : {vec[0], vec[1], ten(0, 0), ten(0, 1), ten(1, 0), ten(1, 1)}) {
    filled(part);
  }

  const std::vector<std::pair<Staggering, Expr>> cases{
      {{}, f.dxl()},
      {{}, f4.dxr()},
      {{}, f1.dxl()},
      {{}, f4.derivative("dx3")},
      {{}, f4.dxdy()},
      {{}, f4.derivative("dx2dy")},
      {{}, f.dx().T()},
      {{}, f4.dxl().T()},
      {{}, f.dxdy().T()},
      {{}, f.dx().dy().T()},
      {{}, (m * f.dx()).dx().T()},
      {{}, f4.dx2().with({.side = left})},
      {{}, f4.dx().with({.fd_order = 2})},
      {{}, f4.dx().with({.x0 = {x + hx / 2}})},
      {{}, f4.dx().with({.x0 = {x + hx / 4}})},
      {{}, f3.dx().with({.x0 = {x - hx / 2}})},
      {{}, f4.dx2().with({.x0 = {x + hx / 2}})},
      {{}, f4.dx().with({.x0 = {x + hx / 2}}).T()},
      {{}, f4.dx().with({.side = left, .x0 = {x + hx / 2}})},
      {{}, f.dx().with({.x0 = {y + hy / 2}})},
      {{}, f.dxdy().with({.x0 = {x - hx / 2}})},
      {{}, f4.dx().with({.weights = {1, 2, 3, 4, 5}})},
      {{}, f4.dx2().with({.weights = {1, -3, 2}}).T()},
      {{}, f4.dx().with({.weights = {1 / hx, 2, 3}})},
      {{}, f.dx().with({.weights = {w}})},
      {x, n4.dx().with({.weights = {1, 2, 3, 5}})},
      {{}, (m0 * f4).dx()},
      {{}, (f1 * f4).dx()},
      {{}, (sin(m) * f4.dx()).dy()},
      {{}, f.subs(x, x + hx / 4)},
      {{}, f.dx().subs(x, x + hx)},
      {{}, a.subs(x, x - hx / 2)},
      {x, n.subs(x, x + hx)},
      {x, a.subs(x, x + hx)},
      {x, m},
      {CELL, m * f},
      {y, a},
      {{}, neg},
      {x, 1 / (2 + m)},
      {x, row},
      {y, row},
      {x, n[{x + 1, y}]},
      {x, x * hx * m},
      {x, n4.dx()},
      {{}, a4.dx()},
      {-x, n4.dx()},
      {x, n4.dy()},
      {y, a4.dx()},
      {CELL, a4.dy()},
      {x, n4.dx2()},
      {x, n.dxdy()},
      {NODE, n.dx()},
      {x, a.dy()},
      {x, a4.dx()},
      {x, n.dxc()},
      {NODE, a4.dxr()},
      {NODE, a4.dx().T()},
      {CELL, n.dx().with({.x0 = {x + hx / 2}})},
      {x, m * n.dx()},
      {NODE, (m * a).dx()},
      {NODE, (n * a).dx()},
      {NODE, (a / (2 + m)).dx()},
      {NODE, (m + a).dx()},
      {NODE, (a + b).dx()},
      {NODE, (b * a).dx()},
      {NODE, (m * v).dx()},
      {NODE, (m * n.dx()).dx()},
      {x, n4.dx().dx()},
      {NODE, a4.dx().dx()},
      {NODE, (m * n.dx().with({.x0 = {x + hx / 2}})).dx().with({.x0 = {x - hx / 2}})},
      {NODE, div(m * grad(n4, {.shift = {0.5}}), {.shift = {-0.5}})},
      {{}, div(f4, {.order = 2})},
      {x, grad(f4, {.side = left})[0]},
      {NODE, div(vec)},
      {y, div(ten)[1]},
      {y, ten.laplace()[1]},
      {x, (ten * vec)[0]},
      {CELL, (grad(vec) + grad(vec).transpose(false))(0, 1)},
      {NODE, vec.dot(vec)},
  };
  std::vector<Function> results;
  std::vector<Eq> equations;
  for (const auto& [site, formula] : cases) {
    equations.emplace_back(results.emplace_back("out", grid, FunctionOptions{.staggered = site}),
                           formula);
  }
  // Compiling so many maps would take seconds, and this is a test of the lowering.
  (void)Trial(Operator(equations)).interpreted({.time_M = 0});
  for (std::size_t i = 0; i < cases.size(); ++i) {
    // Devito rounds its weights to 9 digits.
    EXPECT_LT(relative_error(values_of(results[i]), arrays.at(fmt::format("out_{}", i))), 1e-7)
        << equations[i].str();
  }
  EXPECT_FALSE(arrays.contains(fmt::format("out_{}", cases.size())));
}

TEST_F(Devito, WindowsItsSincAsWeDo) {
  const Grid wide({.shape = {24, 22}, .extent = {23, 42}, .dtype = DType::float64});
  for (const int r : {2, 4, 10}) {
    const Function spread("spread", wide);
    const SparseFunction points("points", wide,
                                {.coordinates = {{11.3, 20.5}, {0.4, 41.1}, {5, 6}},
                                 .interpolation = Interpolation::sinc,
                                 .r = r});
    assign(points, {1, 2, 3});
    Operator(points.inject(spread, points) + points.interpolate(spread)).apply();
    EXPECT_LT(relative_error(values_of(spread), arrays.at(fmt::format("spread_{}", r))), 1e-6) << r;
    EXPECT_LT(relative_error(values_of(points), arrays.at(fmt::format("sampled_{}", r))), 1e-6);
  }
}

}  // namespace
}  // namespace outboard::test
