// These expressions would have 2^60 nodes as trees, so a pass that forgets sharing never ends.

#include "compile/cpu_pipeline.hpp"
#include "helpers/program.hpp"
#include "ir/build.hpp"
#include "ir/printer.hpp"
#include "ir/traverse.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(SharedExpressions, PassThroughTheWholeCompiler) {
  const Symbol h("h", Type::f64);
  const Symbol u("u", Type::f64);
  const Symbol c("c", Type::f64);
  const Symbol t("t", Type::i64);
  const Symbol x("x", Type::i64);
  const Expr half = real(Rational(1) / 2, Type::f64);
  const auto tangled = [&](Expr value) {
    for (int i = 0; i < 60; ++i) value = (value * value + value) * half * half + half * half;
    return value;
  };
  Expr index = x;
  Expr condition = less(x, 5);
  for (int i = 0; i < 60; ++i) {
    index = min(index + index, 7) - floor_div(index, 2);
    condition = (condition && less(t, i)) || (!condition && less(i, x));
  }
  const Expr value = tangled(load(u, {x})) + tangled(load(c, {x})) * tangled(h) + tangled(half);
  const Symbol y("y", Type::i64);
  const Stmt gather = For{{x, 0, 8}, {If{condition, {Store{u, {index}, load(u, {x}) * half}}}}};
  const Stmt update = Map{{{y, 0, 8}}, {{u, {y}, substitute(value * half * half, {{x, y}})}}};
  for (const Arithmetic arithmetic : {Arithmetic::ieee, Arithmetic::real}) {
    const Program before{.scalars = {h},
                         .buffers = {{u, {8}}, {c, {8}}},
                         .body = {For{{t, 0, 2}, {update, gather}}},
                         .arithmetic = arithmetic};
    EXPECT_EQ(print(well_formed(print(before))), print(before));
    const Program after = compile::optimize_for_cpu(before, {.has_fma = true});
    EXPECT_TRUE(keeps_values(before, after, {0.3}, 1e-9));
    EXPECT_TRUE(compiles_faithfully(after, {0.3}));
    EXPECT_TRUE(compiles_faithfully(before, {0.3}));
  }
}

}  // namespace
}  // namespace outboard::transform
