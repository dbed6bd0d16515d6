// Each error's kind and words, and that it names the user's line.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <climits>
#include <cmath>

#include "helpers/surroundings.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using Kind = Error::Kind;
using testing::HasSubstr;

/// Expects an error that holds `words`, and names a line of the statement that calls this.
void refused(Kind kind, const std::function<void()>& action, const std::string& words,
             const Location& call = Location::current()) {
  const testing::ScopedTrace trace(call.file.c_str(), call.line, "");
  const std::string message = message_of(kind, action);
  EXPECT_THAT(message, HasSubstr(words));
  ASSERT_THAT(message, testing::StartsWith("errors_test.cpp:"));
  EXPECT_NEAR(std::stoi(message.substr(message.find(':') + 1)), call.line, 2) << message;
}

void refused(const std::function<void()>& action, const std::string& words,
             const Location& call = Location::current()) {
  refused(Kind::value, action, words, call);
}

void build(const std::vector<Eq>& equations, const Location& call = Location::current()) {
  const Operator op(equations, {}, call);
}

struct Errors : testing::Test {
  const Grid grid{{.shape = {5, 4}, .extent = {40, 30}}};
  const Dimension t = grid.time_dim();
  const Dimension x = grid.dimensions()[0];
  const Dimension y = grid.dimensions()[1];
  const Function f{"f", grid};
  const TimeFunction u{"u", grid, {.space_order = 2}};
  const SparseTimeFunction src{"src", grid, {.npoint = 2, .nt = 6}};
  const Grid other{{.shape = {5, 4}, .extent = {40, 30}}};
  const Function foreign{"foreign", other};
};

TEST_F(Errors, OfGrids) {
  const auto with = [](const GridOptions& options, const Location& call = Location::current()) {
    return [=] { const Grid made(options, call); };
  };
  refused(with({}), "shape has 0 axes, but a grid has 1 to 3");
  refused(with({.shape = {2, 2, 2, 2}}), "shape has 4 axes");
  refused(with({.shape = {2, 2}, .extent = {1}}), "shape has 2 axes, but extent has 1");
  refused(with({.shape = {2}, .origin = {1, 2}}), "shape has 1 axes, but origin has 2");
  refused(with({.shape = {2}, .extent = {NAN}}), "extent holds nan");
  refused(with({.shape = {2}, .origin = {INFINITY}}), "origin holds inf");
  refused(with({.shape = {2, 0}}), "along y the shape is 0 and the extent is 1");
  refused(with({.shape = {2}, .extent = {-3}}), "the extent is -3, but both must be positive");
}

TEST_F(Errors, OfFunctions) {
  const auto with = [&](const FunctionOptions& options,
                        const Location& call = Location::current()) {
    return [=, this] { const Function made("a", grid, options, call); };
  };
  refused(with({.space_order = -1}), "field \"a\": space_order is -1, but must be from 0 to 128");
  refused(with({.space_order = 129}), "space_order is 129");
  refused(with({.dimensions = {x, t}}), "with time first");
  refused(with({.dimensions = {x, x}}), "each once");
  refused(with({.dimensions = other.dimensions()}), "must be those of its grid");
  refused(with({.dimensions = {t}}), "its shape needs 1 sizes, not 0");
  refused(with({.shape = {5}}), "its shape needs 2 sizes, not 1");
  refused(with({.shape = {5, 7}}), "its size along y is 7, but must be 4");
  refused(with({.dimensions = {t}, .shape = {0}}), "along t is 0, but must be at least 1");
  refused(Kind::type, [&] { (void)f.data<double>(); }, "holds float32 values.\nCall data<float>()");
  EXPECT_EQ(message_of(Kind::index, [&] { u[{x, y}]; }),
            "field \"u\" has 3 axes, but was given 2 indices.");
}

TEST_F(Errors, OfTimeFunctions) {
  const auto with = [&](const TimeFunctionOptions& options,
                        const Location& call = Location::current()) {
    return [=, this] { const TimeFunction made("a", grid, options, call); };
  };
  refused(with({.time_order = 129}), "time_order is 129, but must be from 0 to 128");
  refused(with({.save = 0}), "save keeps 0 levels");
  refused(with({.save = Buffer(-2)}), "save keeps -2 levels");
  refused(Kind::memory, with({.save = INT64_MAX}), "more memory than any machine can address");
}

TEST_F(Errors, OfAFieldTooLargeForMemory) {
  const Function huge("huge", Grid({.shape = {100'000, 100'000, 100'000}}));
  refused(Kind::memory, [&] { (void)huge.data(); }, "field \"huge\"");
  refused(Kind::memory, [&] { Operator({Eq(huge, 1)}).apply(); }, "field \"huge\"");
}

TEST_F(Errors, OfSparseFunctions) {
  const auto with = [&](const SparseTimeFunctionOptions& options,
                        const Location& call = Location::current()) {
    return [=, this] { const SparseTimeFunction made("a", grid, options, call); };
  };
  refused(with({.npoint = 1}), "nt is 0, but must be at least 1");
  refused(with({.npoint = -1, .nt = 1}), "npoint is -1");
  refused(with({3, 1, {{1, 2}}}), "npoint is 3, but coordinates holds 1 points");
  refused(with({2, 1, {{1, 2}, {1}}}), "point 1 has 1 coordinates, but the grid has 2 axes");
  refused([&] { (void)src.inject(2 * f, 1); }, "the field of inject must be an element of a field");
  refused([&] { build(src.inject(f[{x + 1, y}], 1)); }, "not shifted in space, unlike f[x + 1, y]");
  refused([&] { build(src.inject(src, 1)); }, "must be on the grid");
}

TEST_F(Errors, OfDerivatives) {
  const auto with = [&](const DerivativeOptions& options,
                        const Location& call = Location::current()) {
    return [=, this] { const Derivative made(u, x, options, call); };
  };
  refused([&] { (void)u.dz(); }, "a grid of 2 dimensions has no z");
  refused([&] { (void)(f * u).laplace(); }, "order of at least 2, not 1.\nRaise space_order");
  refused([&] { (void)u.dt2(); },
          "derivative 2 along t of u(t, x, y) needs an order of at least 2");
  refused([&] { const Derivative made(foreign, x); }, "belong to different grids");
  refused(with({.deriv_order = 3}), "at least 4, not 2");
  refused(with({.deriv_order = -1}), "deriv_order is -1");
  refused(with({.deriv_order = INT_MAX}), "both must be from 0 to 128");
  refused(with({.fd_order = 130}), "fd_order is 130");
}

TEST_F(Errors, OfSolve) {
  refused([&] { solve(u.dt(), 2 * u); }, "the target of solve must be an element of a field");
  refused([&] { solve(u.dx(), u.forward()); }, "does not involve u(t + 1, x, y)");
  refused([&] { solve(u - u + f, u); }, "does not involve u(t, x, y)");
  for (const Expr& curved : {u * u, 1 / u, sin(u), Max(u, 0), pow(u, 2), u * (u + f)}) {
    refused([&] { solve(curved + u, u); }, "not linear in u(t, x, y)");
  }
}

TEST_F(Errors, OfEquations) {
  const Function row("row", grid, {.dimensions = {x}});
  const SparseFunction three("three", grid, {.npoint = 3});
  const auto within = [&](const std::vector<SubDomain::Range>& ranges,
                          const Location& call = Location::current()) {
    return [=, this] { build({Eq(f, 1, {SubDomain(ranges)}, call)}); };
  };
  refused([&] { build({}); }, "there are no equations");
  refused([&] { build({Eq(u.dt(), 1)}); }, "must be an element of a field, such as u.forward()");
  refused([&] { build({Eq(f, f + foreign)}); }, "foreign(x, y) belongs to a different grid");
  refused([&] { build({Eq(f, 1), Eq(foreign, 1)}); }, "belongs to a different grid");
  refused([&] { build(src.inject(foreign, 1)); }, "belongs to a different grid");
  refused([&] { build({Eq(row, f)}); }, "varies along y, but the left side does not");
  refused([&] { build({Eq(f[{0, y}], f)}); }, "varies along x");
  refused([&] { build({Eq(f, src)}); }, "Use inject or interpolate");
  refused(Kind::index, [&] { build({Eq(three, src)}); }, "\"src\" has only 2 elements along p");
  refused([&] { build({Eq(u.forward(), u), Eq(u.backward(), u)}); }, "and others backward");
  refused([&] { build(src.interpolate(f) + std::vector{Eq(src.coordinates(), 1)}); },
          "it writes the coordinates of sparse function \"src\"");
  refused(within({SubDomain::all()}), "the subdomain has 1 axes, but the grid has 2");
  refused(within({SubDomain::all(), SubDomain::middle(2, 3)}), "2 and 3, which do not fit in 4");
  refused(within({SubDomain::left(-1), SubDomain::all()}), "along x the subdomain has thicknesses");
}

TEST_F(Errors, OfStaggeringAndTypes) {
  const auto with = [&](const FunctionOptions& options,
                        const Location& call = Location::current()) {
    return [=, this] { const Function made("a", grid, options, call); };
  };
  refused(with({.staggered = t}), "field \"a\" cannot be staggered along t");
  refused(with({.dimensions = {x}, .staggered = y}), "cannot be staggered along y");
  refused(with({.staggered = other.dimensions()[0]}), "Name its own dimensions in space");
  refused(Kind::type, with({.dtype = DType::complex64}), "must be float32, float64 or int32");
  refused(Kind::type, [] { Grid({.shape = {2}, .dtype = DType::int32}); }, "float32 or float64");
  refused([] { Grid({.shape = {2}, .periodic = {true, true}}); }, "but periodic has 2");
  refused([] { Function("a", FunctionOptions()); }, "field \"a\" has no dimensions");
  refused([&] { TimeFunction("a", grid, {.time_dim = x}); }, "its first dimension is x");
  refused([&] { SparseFunction("a", grid, {.r = 3}); }, "r is 3, but must be 1 for linear");
  refused([&] { (void)src.zeros_like({6, 3}); }, "has 2 points, not 3");
  refused([&] { (void)src.inject({f, u}, std::vector<Expr>{1}); }, "2 fields but 1 formulas");
  refused([&] { norm(f, 0); }, "order is 0, but must be positive");
}

TEST_F(Errors, OfDerivativeOptions) {
  refused([&] { (void)u.derivative("dxq"); }, "\"dxq\" does not name a derivative");
  refused([&] { (void)u.with({.fd_order = 2}); }, "u(t, x, y) is not a derivative");
  refused([&] { (void)u.dx().with({.x0 = {2 * x}}); }, "x0 is 2*x, but must be a dimension plus");
  refused([&] { (void)u.dxdy().with({.weights = {1, 2, 3}}); }, "is a mixed derivative");
  refused([&] { build({Eq(f, u.dx().with({.weights = {1, 2}}))}); }, "2 weights cannot be centred");
  refused([&] { (void)u.subs(2 * u, 1); }, "subs replaces a dimension, a spacing");
  refused([&] { (void)u.dx().subs(x.spacing(), 1); }, "cannot replace the h_x inside a derivative");
}

TEST_F(Errors, OfDimensions) {
  const Dimension i("i");
  const Function list("list", {.dimensions = {i}, .shape = {3}});
  const ConditionalDimension some("some", t, {.factor = 2});
  const Function wraps("wraps", Grid({.shape = {4}, .periodic = {true}}));
  refused([] { Dimension("i", 0); }, "dimension \"i\": its size is 0");
  refused([&] { ConditionalDimension("c", t, {.factor = 0}); }, "factor is 0");
  refused([&] { (void)(u + some).dt(); }, "varies along both t and some");
  refused([&] { build({Inc(f, i)}); }, "nothing says how long i is");
  refused([&] { build({Eq(list[{0}], f)}); }, "Use Inc to sum over it");
  refused([&] { build({Eq(list, i.spacing())}); }, "i has no spacing");
  refused(Kind::index, [&] { build({Eq(list, list.zeros_like({2}))}); }, "only 2 elements along i");
  const Expr next = wraps[{wraps.dimensions()[0] + 1}];
  refused(Kind::index, [&] { build({Eq(next, 1)}); }, "must be x, which is periodic");
  refused([&] { Operator({Eq(f, 1)}).apply({.time_M = 9}); }, "no equation involves time");
}

TEST_F(Errors, OfTensors) {
  const VectorFunction v("v", grid);
  const TensorFunction d("d", grid, {.diagonal = true});
  const Vector three({f, f, f});
  refused([&] { Eq(v, three); }, "the left side is 2 by 1, but the right is 3 by 1");
  refused([&] { solve(three, v); }, "the expression is 3 by 1, but the target is 2 by 1");
  refused([&] { div(three); }, "div needs a component for each of the grid's 2 axes, not 3");
  refused([&] { curl(v); }, "curl needs a grid of 3 dimensions, not 2");
  refused([] { grad(Constant("c")); }, "grad: c is on no grid");
  refused([&] { grad(f, {.shift = {1, 2, 3}}); }, "shift has 3 numbers");
  refused([&] { Tensor(2, 2, {f}); }, "1 components do not fill 2 rows and 2 columns");
  refused([&] { VectorFunction("a", grid, {.staggered = {NODE}}); }, "but staggered lists 1");
  refused(Kind::index, [&] { d(0, 1); }, "a diagonal tensor has no field at (0, 1)");
  refused(Kind::index, [&] { d(2, 2); }, "a 2 by 2 tensor has no component (2, 2)");
  EXPECT_THAT(message_of(Kind::value, [&] { d* three; }), HasSubstr("2 by 2 matrix cannot mult"));
  EXPECT_THAT(message_of(Kind::value, [&] { v + three; }), HasSubstr("have different shapes"));
}

TEST_F(Errors, OfIndices) {
  const auto of = [&](const Expr& lhs, const Expr& rhs,
                      const Location& call = Location::current()) {
    return [=] { build({Eq(lhs, rhs, {}, call)}); };
  };
  for (const Expr& index : std::vector<Expr>{0.5, x / 2, x + y.spacing(), f, Constant("c"), NAN}) {
    refused(Kind::index, of(f, f[{index, y}]), "cannot be an index");
  }
  for (const Expr& index : std::vector<Expr>{5, -1, x + 1, x - 1}) {
    refused(Kind::index, of(f[{index, y}], 1), "0 to 4, and halos cannot be written");
  }
  refused(of(f, f[{x + 1, y}] + f[{4 - x, y}]), "its sweep has no order");
  for (const Expr& index : std::vector<Expr>{2 * x, x + y}) {
    refused(Kind::index, of(f[{index, y}], 1), "x plus a whole number, or a number from 0 to 4");
  }
  for (const Expr& level : std::vector<Expr>{2, -1, x}) {
    refused(Kind::index, of(f, u[{level, x, y}]), "along t must be the same at every node");
    refused(Kind::index, of(u[{level, x, y}], 1), "or a number from 0 to 1");
  }
  refused(Kind::index, of(f, f[{x * 1e12 * 1e12, y}]), "its index along x overflows");
}

TEST_F(Errors, OfFormulasThatAreTooLarge) {
  Expr deep = f;
  const auto deepen = [&] {
    for (int i = 0; i < 1000; ++i) deep = deep + 1;
  };
  EXPECT_THAT(message_of(Kind::value, deepen), HasSubstr("nested more than 1000 deep"));
  const Grid box({.shape = {3, 3, 3}});
  const Function wide("wide", box, {.space_order = 128});
  refused([&] { build({Eq(wide, wide.dx().dy().dz())}); }, "more than 100000 parts");
  Expr power = f;
  for (int i = 0; i < 400; ++i) power = pow(power, 31);
  refused([&] { build({Eq(f, power)}); }, "nested more than 1500 deep");
}

TEST_F(Errors, OfApplyLeaveEveryFieldAsItWas) {
  const Operator op(std::vector{Eq(f, 7), Eq(u.forward(), u + t.spacing())} + src.interpolate(u));
  const Operator endless({Eq(u.forward(), u + 1)});
  Random random(3);
  for (const Function& field : std::vector<Function>{f, u, src}) random.fill(field, 1, 2);
  const std::vector before{values_of(f), values_of(u), values_of(src)};

  refused([&] { op.apply(); }, "the equations use dt, which was not given");
  refused([&] { op.apply({.dt = NAN}); }, "dt is nan");
  refused([&] { endless.apply({.time_m = 2}); }, "Give apply a time_M");
  refused([&] { op.apply({4, 2, 1.0}); }, "time_m is 4 and time_M is 2, but they must be in order");
  refused([&] { endless.apply({INT64_MIN, INT64_MAX}); }, "within 2^48 of zero");
  refused(
      Kind::index, [&] { op.apply({0, 6, 1.0}); },
      "step 6 needs level 6 of sparse function \"src\", which keeps levels 0 to 5");
  refused(Kind::index, [&] { op.apply({-1, 3, 1.0}); }, "step -1 needs level -1");
  refused(Kind::index, [&] { op.apply({.time_m = 9, .dt = 1.0}); }, "step 9 needs level 9");
  EXPECT_THAT([&] { op.apply({.dt = 1.0, .device = "abacus"}); },
              testing::ThrowsMessage<Error>(HasSubstr("abacus")));
  for (const float outside : {30.01F, -0.01F, NAN, INFINITY}) {
    src.coordinates().data()(1, 1) = outside;
    refused([&] { op.apply({.dt = 1.0}); },
            fmt::format(
                "sparse function \"src\": point 1 at (0, {}) lies outside the grid, which spans "
                "(0, 0) to (40, 30).",
                outside));
  }
  EXPECT_EQ((std::vector{values_of(f), values_of(u), values_of(src)}), before);
}

TEST_F(Errors, OfRunsThatTurnNonFinite) {
  const Operator growing({Eq(u.forward(), 1e10 * u)});
  u.data()(1, 4, 3) = 1;
  refused(
      Kind::arithmetic, [&] { growing.apply({1, 12}); },
      "field \"u\" turned NaN or infinite in steps 1 to 12.\nTry a smaller dt");
  growing.apply({.time_M = 12, .check_finite = false});
  EXPECT_TRUE(std::isinf(u.data()(1, 4, 3)));

  const Operator dividing({Eq(f, 1 / f)});
  refused(
      Kind::arithmetic, [&] { dividing.apply(); }, "field \"f\" now holds a NaN or an infinity");
  const Operator sampling(src.interpolate(1 / (t - 2)));
  refused(
      Kind::arithmetic, [&] { sampling.apply(); },
      "sparse function \"src\" turned NaN or infinite");
}

}  // namespace
}  // namespace outboard::test
