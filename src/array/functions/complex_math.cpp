#include "array/functions/complex_math.hpp"

#include <limits>
#include <numbers>

#include "array/functions/arithmetic.hpp"

// The inverse functions and `tanh` follow Kahan's "Branch cuts for complex elementary functions".

namespace outboard::array {
namespace {

using ir::Expr;
using ir::op;
using ir::OpCode;

Expr with_sign(const Expr& size, const Expr& sign) { return op(OpCode::copysign, {size, sign}); }

/// A product in which a zero second factor beats an infinite or NaN first one.
Expr damped(const Expr& a, const Expr& b) {
  return ir::select(is_nonzero(b), a, with_sign(like(a, 1), a)) * b;
}

Number times_i(const Number& z) { return {-*z.imaginary, z.real}; }
Number over_i(const Number& z) { return {*z.imaginary, -z.real}; }

}  // namespace

Number complex_sign(const Number& z) {
  const auto direction = [](const Expr& part) {
    return ir::select(is_infinite(part), with_sign(like(part, 1), part), like(part, 0));
  };
  const Expr size = magnitude(z);
  const Expr zero = like(size, 0);
  const Number finite = choose(is_nonzero(size), shrink(z, size), {zero, zero});
  const Expr one_is_infinite = !is_equal(is_infinite(z.real), is_infinite(*z.imaginary));
  return choose(one_is_infinite, {direction(z.real), direction(*z.imaginary)}, finite);
}

Number complex_sqrt(const Number& z) {
  const Expr& y = *z.imaginary;
  // Halving first keeps the sum in range, unless it would cost a tiny number its digits.
  const Expr is_small = ir::less(absolute(z.real) + absolute(y), like(y, 1));
  const Number w = scale(z, ir::select(is_small, like(y, 0x1p63), like(y, 0.125)));
  const Expr large = op(OpCode::sqrt, {absolute(w.real) + magnitude(w)}) *
                     ir::select(is_small, like(y, 0x1p-32), like(y, 2));
  const Expr small = ir::select(is_nonzero(large), absolute(y) / (large + large), large);
  const Number root = choose(ir::less(z.real, like(y, 0)), {small, with_sign(large, y)},
                             {large, with_sign(small, y)});
  return choose(is_infinite(y), {absolute(y), y}, root);
}

Number complex_power(const Number& base, const Number& exponent) {
  const Expr zero = like(base.real, 0);
  const Expr of_zero = ir::select(ir::less(zero, exponent.real), zero,
                                  like(zero, std::numeric_limits<double>::quiet_NaN()));
  const Number general = complex_exp(multiply(exponent, complex_log(base)));
  return choose(is_nonzero(exponent), choose(is_nonzero(base), general, {of_zero, of_zero}),
                {like(zero, 1), zero});
}

Number complex_exp(const Number& z) {
  const Expr& x = z.real;
  // A part can be in range when the magnitude is not, so a large one is applied in two halves.
  const Expr is_large = ir::less(like(x, x.type() == ir::Type::f32 ? 80 : 700), x);
  const Expr first = op(OpCode::exp, {ir::select(is_large, x * like(x, 0.5), x)});
  const Expr second = ir::select(is_large, first, like(x, 1));
  return {first * op(OpCode::cos, {*z.imaginary}) * second,
          damped(second, damped(first, op(OpCode::sin, {*z.imaginary})))};
}

Number complex_exp2(const Number& z) {
  return complex_exp(scale(z, like(z.real, std::numbers::ln2)));
}

Number complex_expm1(const Number& z) {
  const Expr& y = *z.imaginary;
  const Expr half = op(OpCode::sin, {y * like(y, 0.5)});
  return {op(OpCode::expm1, {z.real}) * op(OpCode::cos, {y}) - (half + half) * half,
          op(OpCode::exp, {z.real}) * op(OpCode::sin, {y})};
}

Number complex_log(const Number& z) {
  const Expr one = like(z.real, 1);
  const Expr large = ir::max(absolute(z.real), absolute(*z.imaginary));
  const Expr small = ir::min(absolute(z.real), absolute(*z.imaginary));
  const Expr size = magnitude(z);
  // Near the unit circle, rounding the magnitude would lose its logarithm's digits.
  const Expr near_one = op(OpCode::log1p, {(large - one) * (large + one) + small * small});
  return {ir::select(ir::less(absolute(size - one), like(one, 0.3)), near_one * like(one, 0.5),
                     op(OpCode::log, {size})),
          op(OpCode::atan2, {*z.imaginary, z.real})};
}

Number complex_log2(const Number& z) {
  return scale(complex_log(z), like(z.real, std::numbers::log2e));
}

Number complex_log10(const Number& z) {
  return scale(complex_log(z), like(z.real, std::numbers::log10e));
}

Number complex_log1p(const Number& z) {
  return complex_log({z.real + like(z.real, 1), *z.imaginary});
}

Number complex_sinh(const Number& z) {
  return {damped(op(OpCode::cos, {*z.imaginary}), op(OpCode::sinh, {z.real})),
          damped(op(OpCode::cosh, {z.real}), op(OpCode::sin, {*z.imaginary}))};
}

Number complex_cosh(const Number& z) {
  return {op(OpCode::cosh, {z.real}) * op(OpCode::cos, {*z.imaginary}),
          damped(op(OpCode::sinh, {z.real}), op(OpCode::sin, {*z.imaginary}))};
}

Number complex_tanh(const Number& z) {
  const Expr& x = z.real;
  const Expr one = like(x, 1);
  const Expr t = op(OpCode::tan, {*z.imaginary});
  const Expr s = op(OpCode::sinh, {x});
  const Expr beta = one + t * t;
  const Number near = shrink({beta * op(OpCode::sqrt, {one + s * s}) * s, t}, one + beta * s * s);
  const Number far(with_sign(one, x), t / beta / s / s);
  return choose(ir::less(like(x, x.type() == ir::Type::f32 ? 11 : 22), absolute(x)), far, near);
}

Number complex_asinh(const Number& z) {
  const Expr& y = *z.imaginary;
  const Number a = complex_sqrt({like(y, 1) + y, -z.real});
  const Number b = complex_sqrt({like(y, 1) - y, z.real});
  return {op(OpCode::asinh, {a.real * *b.imaginary - b.real * *a.imaginary}),
          op(OpCode::atan2, {y, a.real * b.real - *a.imaginary * *b.imaginary})};
}

Number complex_acosh(const Number& z) {
  const Expr one = like(z.real, 1);
  const Number a = complex_sqrt({z.real - one, *z.imaginary});
  const Number b = complex_sqrt({z.real + one, *z.imaginary});
  return {op(OpCode::asinh, {a.real * b.real + *a.imaginary * *b.imaginary}),
          op(OpCode::atan2, {*a.imaginary, b.real}) * like(one, 2)};
}

Number complex_atanh(const Number& z) {
  const Expr x = absolute(z.real);
  const Expr& y = *z.imaginary;
  const Expr one = like(x, 1);
  const Expr distance = magnitude({one - x, y});
  const Expr real = op(OpCode::log1p, {x / distance / distance * like(x, 4)}) * like(x, 0.25);
  return {with_sign(real, z.real),
          op(OpCode::atan2, {y + y, (one - x) * (one + x) - y * y}) * like(x, 0.5)};
}

Number complex_sin(const Number& z) { return over_i(complex_sinh(times_i(z))); }
Number complex_cos(const Number& z) { return complex_cosh(times_i(z)); }
Number complex_tan(const Number& z) { return over_i(complex_tanh(times_i(z))); }
Number complex_asin(const Number& z) { return over_i(complex_asinh(times_i(z))); }
Number complex_atan(const Number& z) { return over_i(complex_atanh(times_i(z))); }

Number complex_acos(const Number& z) {
  const Number w = complex_acosh(z);
  return {absolute(*w.imaginary), with_sign(w.real, -*z.imaginary)};
}

}  // namespace outboard::array
