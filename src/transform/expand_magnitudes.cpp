#include "transform/expand_magnitudes.hpp"

#include <cmath>
#include <limits>

#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "support/infinity.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

using Sides = std::vector<Expr>;

Expr real_like(const Expr& other, double value) {
  return constant(Value::of_real(value, other.type()));
}

/// Between its inverse and itself, a number's square is far from the ends of its type.
double safe_limit(Type type) { return type == Type::f32 ? 0x1p50 : 0x1p400; }

Expr has_infinity(const Sides& sides) {
  const auto is_infinite = [](const Expr& x) {
    return equal(op(OpCode::abs, {x}), real_like(x, infinity));
  };
  return is_infinite(sides[0]) || is_infinite(sides[1]);
}

Expr scaled_root(const Sides& sides) {
  const Expr size = op(OpCode::abs, {sides[0]}) + op(OpCode::abs, {sides[1]});
  const double limit = safe_limit(size.type());
  const double step = size.type() == Type::f32 ? 0x1p90 : 0x1p700;
  const auto factor = [&](double if_large) {
    const Expr if_not = select(less(size, real_like(size, 1 / limit)),
                               real_like(size, 1 / if_large), real_like(size, 1));
    return select(less(real_like(size, limit), size), real_like(size, if_large), if_not);
  };
  const Expr x = sides[0] * factor(1 / step);
  const Expr y = sides[1] * factor(1 / step);
  return select(has_infinity(sides), real_like(size, infinity),
                op(OpCode::sqrt, {x * x + y * y}) * factor(step));
}

/// The least number whose rounded root reaches `bound`, or else passes it.
template <class Real>
double least_square(Real bound, bool passes) {
  const Real up = std::numeric_limits<Real>::infinity();
  const Real root = passes ? std::nextafter(bound, up) : bound;
  Real square = root * root;
  while (std::sqrt(square) >= root) square = std::nextafter(square, Real{0});
  while (std::sqrt(square) < root) square = std::nextafter(square, up);
  return square;
}

Expr without_root(const Expr& node) {
  const auto* test = node.as<Op>();
  if (test == nullptr || (test->code != OpCode::lt && test->code != OpCode::le)) return node;
  const bool is_below = test->operands[1].as<Const>() != nullptr;
  const auto* bound = test->operands[is_below ? 1 : 0].as<Const>();
  const Sides* sides = test->operands[is_below ? 0 : 1].operands_of(OpCode::hypot);
  if (bound == nullptr || sides == nullptr) return node;
  const Expr squares = (*sides)[0] * (*sides)[0] + (*sides)[1] * (*sides)[1];
  const double value = bound->value.real;
  const double limit = safe_limit(squares.type()) / 4;
  if (!(value > 1 / limit && value < limit)) return node;
  const bool passes = is_below == (test->code == OpCode::le);
  const Expr least = real_like(squares, squares.type() == Type::f32
                                            ? least_square(static_cast<float>(value), passes)
                                            : least_square(value, passes));
  // An infinite side makes the magnitude infinite, even beside a NaN.
  return is_below ? less(squares, least) : at_most(least, squares) || has_infinity(*sides);
}

}  // namespace

Program expand_magnitudes(Program program) {
  program.body = map_expressions(program.body, [](const Expr& root) {
    return rewrite(rewrite(root, without_root), [](const Expr& node) {
      const Sides* sides = node.operands_of(OpCode::hypot);
      return sides != nullptr ? scaled_root(*sides) : node;
    });
  });
  return program;
}

}  // namespace outboard::transform
