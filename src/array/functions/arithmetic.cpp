#include "array/functions/arithmetic.hpp"

#include <cmath>
#include <optional>

#include "array/functions/complex_math.hpp"
#include "ir/ops.hpp"
#include "support/infinity.hpp"

namespace outboard::array {
namespace {

using ir::Expr;
using ir::OpCode;

/// Products lose up to half a unit in the last place for each factor.
constexpr double largest_unrolled_power = 12;

bool has_real_parts(const Number& a) { return ir::is_real(a.real.type()); }

std::optional<ir::Value> folded(const Expr& expr) {
  if (const auto* constant = expr.as<ir::Const>()) return constant->value;
  const auto* operands = expr.operands_of(OpCode::cast);
  const auto value = operands != nullptr ? folded(operands->front()) : std::nullopt;
  return value ? ir::info(OpCode::cast).evaluate({&*value, 1}, expr.type()) : std::nullopt;
}

Number one_like(const Number& a) {
  return a.imaginary ? Number(like(a.real, 1), like(a.real, 0)) : Number(like(a.real, 1));
}

Number whole_power(const Number& base, int exponent) {
  if (exponent == 0) return one_like(base);
  if (exponent == 1) return base;
  const Number half = whole_power(base, exponent / 2);
  const Number even = multiply(half, half);
  return exponent % 2 == 0 ? even : multiply(even, base);
}

std::optional<Number> unrolled_power(const Number& base, double exponent) {
  const double size = std::abs(exponent);
  if (!(size <= largest_unrolled_power) || std::fmod(size, 0.5) != 0) return std::nullopt;
  if (exponent < 0 && !has_real_parts(base)) return std::nullopt;
  if (exponent == 0.5) {
    return base.imaginary ? complex_sqrt(base) : Number(ir::op(OpCode::sqrt, {base.real}));
  }
  const int whole = static_cast<int>(size);
  Number result = whole_power(base, whole);
  if (whole != size) {
    if (base.imaginary) return std::nullopt;
    // As in `pow`, the signs of -0 and of -infinity do not count.
    const Expr x =
        ir::select(is_infinite(base) || !is_nonzero(base), absolute(base.real), base.real);
    const Expr root = ir::op(OpCode::sqrt, {x});
    result = whole == 0 ? root : whole_power(x, whole).real * root;
  }
  return exponent < 0 ? divide(one_like(base), result) : result;
}

/// Smith's method, which squares nothing and so overflows only if the quotient does.
Number complex_quotient(const Number& a, const Number& b) {
  const Expr wide = ir::at_most(absolute(*b.imaginary), absolute(b.real));
  const Expr large = ir::select(wide, b.real, *b.imaginary);
  const Expr small = ir::select(wide, *b.imaginary, b.real);
  const Expr ratio = small / large;
  const Expr scale = like(ratio, 1) / (large + small * ratio);
  const Expr x = ir::select(wide, a.real, *a.imaginary);
  const Expr y = ir::select(wide, *a.imaginary, a.real);
  const Expr turned = (y - x * ratio) * scale;
  const Number quotient((x + y * ratio) * scale, ir::select(wide, turned, -turned));
  const Expr endless = like(ratio, infinity);
  return choose(is_nonzero(b), quotient, {a.real * endless, *a.imaginary * endless});
}

/// Whether C's remainder of reals has to move by the divisor to get its sign.
Expr needs_turn(const Expr& remainder, const Expr& divisor) {
  const Expr zero = like(divisor, 0);
  return ir::select(ir::less(divisor, zero), ir::less(zero, remainder), ir::less(remainder, zero));
}

}  // namespace

Expr literal(double value, ir::Type type) {
  if (ir::is_real(type)) return ir::constant(ir::Value::of_real(value, type));
  return ir::constant(ir::Value::of_integer(static_cast<std::int64_t>(value), type));
}

Expr like(const Expr& model, double value) { return literal(value, model.type()); }

Number literal(double value, DType dtype) {
  const Expr real = literal(value, type_of(dtype));
  return is_complex(dtype) ? Number(real, like(real, 0)) : Number(real);
}

std::optional<double> constant_value(const Expr& expr) {
  const auto value = folded(expr);
  if (!value) return std::nullopt;
  return ir::is_real(value->type) ? value->real : static_cast<double>(value->integer);
}

Number add(const Number& a, const Number& b) {
  if (a.imaginary) return {a.real + b.real, *a.imaginary + *b.imaginary};
  return is_boolean(a) ? a.real || b.real : a.real + b.real;
}

Number subtract(const Number& a, const Number& b) {
  if (a.imaginary) return {a.real - b.real, *a.imaginary - *b.imaginary};
  return a.real - b.real;
}

Number multiply(const Number& a, const Number& b) {
  if (!a.imaginary) return is_boolean(a) ? a.real && b.real : a.real * b.real;
  const Expr real = a.real * b.real - *a.imaginary * *b.imaginary;
  const Expr cross = a.real * *b.imaginary;
  const bool is_square = a.real == b.real && a.imaginary == b.imaginary;
  return {real, cross + (is_square ? cross : *a.imaginary * b.real)};
}

Number divide(const Number& a, const Number& b) {
  return a.imaginary ? complex_quotient(a, b) : Number(a.real / b.real);
}

Number scale(const Number& a, const Expr& factor) {
  return a.imaginary ? Number(a.real * factor, *a.imaginary * factor) : Number(a.real * factor);
}

Number shrink(const Number& a, const Expr& divisor) {
  return a.imaginary ? Number(a.real / divisor, *a.imaginary / divisor) : Number(a.real / divisor);
}

Number negate(const Number& a) {
  return a.imaginary ? Number(-a.real, -*a.imaginary) : Number(-a.real);
}

Number conjugate(const Number& a) { return a.imaginary ? Number(a.real, -*a.imaginary) : a; }

Expr magnitude(const Number& a) {
  if (!a.imaginary) return is_boolean(a) ? a.real : absolute(a.real);
  return ir::op(OpCode::hypot, {a.real, *a.imaginary});
}

Expr squared_magnitude(const Number& a) {
  return a.imaginary ? a.real * a.real + *a.imaginary * *a.imaginary : multiply(a, a).real;
}

Number choose(const Expr& condition, const Number& then, const Number& otherwise) {
  const Expr real = ir::select(condition, then.real, otherwise.real);
  if (!then.imaginary) return real;
  return {real, ir::select(condition, *then.imaginary, *otherwise.imaginary)};
}

Expr is_nonzero(const Number& a) {
  if (a.imaginary) return is_nonzero(a.real) || is_nonzero(*a.imaginary);
  return is_boolean(a) ? a.real : ir::unequal(a.real, like(a.real, 0));
}

Expr is_nan(const Number& a) {
  if (a.imaginary) return is_nan(a.real) || is_nan(*a.imaginary);
  return has_real_parts(a) ? ir::unequal(a.real, a.real) : ir::boolean(false);
}

Expr is_infinite(const Number& a) {
  if (a.imaginary) return is_infinite(a.real) || is_infinite(*a.imaginary);
  return has_real_parts(a) ? ir::equal(absolute(a.real), like(a.real, infinity))
                           : ir::boolean(false);
}

Expr is_finite(const Number& a) {
  if (a.imaginary) return is_finite(a.real) && is_finite(*a.imaginary);
  return has_real_parts(a) ? ir::less(absolute(a.real), like(a.real, infinity)) : ir::boolean(true);
}

Expr is_equal(const Number& a, const Number& b) {
  if (a.imaginary) return ir::equal(a.real, b.real) && ir::equal(*a.imaginary, *b.imaginary);
  return is_boolean(a) ? ir::select(a.real, b.real, !b.real) : ir::equal(a.real, b.real);
}

Expr is_less(const Number& a, const Number& b) {
  if (a.imaginary) return is_at_most(a, b) && !is_equal(a, b);
  return is_boolean(a) ? !a.real && b.real : ir::less(a.real, b.real);
}

Expr is_at_most(const Number& a, const Number& b) {
  if (!a.imaginary) return is_boolean(a) ? !a.real || b.real : ir::at_most(a.real, b.real);
  return ir::select(ir::equal(a.real, b.real), ir::at_most(*a.imaginary, *b.imaginary),
                    ir::less(a.real, b.real) && !is_nan(*a.imaginary) && !is_nan(*b.imaginary));
}

Number least(const Number& a, const Number& b) {
  if (a.imaginary) return choose(is_at_most(a, b) || is_nan(a), a, b);
  return is_boolean(a) ? a.real && b.real : ir::min(a.real, b.real);
}

Number greatest(const Number& a, const Number& b) {
  if (a.imaginary) return choose(is_at_most(b, a) || is_nan(a), a, b);
  return is_boolean(a) ? a.real || b.real : ir::max(a.real, b.real);
}

Expr floor_quotient(const Expr& a, const Expr& b) {
  if (!ir::is_real(a.type())) return ir::floor_div(a, b);
  // `floor(a / b)` would be one too large where the quotient rounds up to a whole number.
  const Expr remainder = ir::op(OpCode::fmod, {a, b});
  const Expr near =
      (a - remainder) / b - ir::select(needs_turn(remainder, b), like(a, 1), like(a, 0));
  const Expr below = ir::op(OpCode::floor, {near});
  const Expr whole = ir::select(ir::less(like(a, 0.5), near - below), below + like(a, 1), below);
  return ir::select(is_nonzero(b), ir::op(OpCode::copysign, {whole, a / b}), a / b);
}

Expr floor_remainder(const Expr& a, const Expr& b) {
  if (!ir::is_real(a.type())) return ir::floor_mod(a, b);
  const Expr remainder = ir::op(OpCode::fmod, {a, b});
  return ir::op(OpCode::copysign,
                {ir::select(needs_turn(remainder, b), remainder + b, remainder), b});
}

Number raise_to(const Number& base, const Number& exponent) {
  const auto known = constant_value(exponent.real);
  if (known && (!exponent.imaginary || constant_value(*exponent.imaginary) == 0.0)) {
    if (const auto unrolled = unrolled_power(base, *known)) return *unrolled;
  }
  if (base.imaginary) return complex_power(base, exponent);
  return ir::tidy(has_real_parts(base) ? OpCode::pow : OpCode::int_pow, {base.real, exponent.real});
}

}  // namespace outboard::array
