#pragma once

#include <numbers>
#include <optional>

#include "array/build.hpp"
#include "ir/build.hpp"

// Arithmetic on elements, with NumPy's meaning. The operands of one call have one type.

namespace outboard::array {

inline constexpr double radians_per_degree = std::numbers::pi / 180;

/// A constant of any type.
ir::Expr literal(double value, ir::Type type);
/// The same in the type of another expression.
ir::Expr like(const ir::Expr& model, double value);
Number literal(double value, DType dtype);
/// The value of a constant, which may have been converted.
std::optional<double> constant_value(const ir::Expr& expr);

inline bool is_boolean(const Number& a) { return a.real.type() == ir::Type::boolean; }
inline ir::Expr absolute(const ir::Expr& a) { return ir::tidy(ir::OpCode::abs, {a}); }

/// Booleans add as "or", and multiply as "and".
Number add(const Number& a, const Number& b);
Number subtract(const Number& a, const Number& b);
Number multiply(const Number& a, const Number& b);
/// Of real or complex numbers.
Number divide(const Number& a, const Number& b);
/// Multiplies or divides each part by a real.
Number scale(const Number& a, const ir::Expr& factor);
Number shrink(const Number& a, const ir::Expr& divisor);
Number negate(const Number& a);
Number conjugate(const Number& a);
ir::Expr magnitude(const Number& a);
ir::Expr squared_magnitude(const Number& a);

Number choose(const ir::Expr& condition, const Number& then, const Number& otherwise);
ir::Expr is_nonzero(const Number& a);
ir::Expr is_nan(const Number& a);
ir::Expr is_infinite(const Number& a);
ir::Expr is_finite(const Number& a);

/// Complex numbers are ordered by their real parts first. All three are false for a NaN.
ir::Expr is_equal(const Number& a, const Number& b);
ir::Expr is_less(const Number& a, const Number& b);
ir::Expr is_at_most(const Number& a, const Number& b);

/// A NaN wins.
Number least(const Number& a, const Number& b);
Number greatest(const Number& a, const Number& b);

/// Rounded down, and with the divisor's sign. Dividing an integer by 0 gives 0.
ir::Expr floor_quotient(const ir::Expr& a, const ir::Expr& b);
ir::Expr floor_remainder(const ir::Expr& a, const ir::Expr& b);

/// A constant exponent that is small and whole, or a half, costs no call.
Number raise_to(const Number& base, const Number& exponent);

}  // namespace outboard::array
