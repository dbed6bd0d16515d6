#include "array/functions/python_operators.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/promotion.hpp"
#include "outboard/array/elementwise.hpp"
#include "support/error.hpp"

namespace outboard::array::python {
namespace {

using ir::Expr;
using ir::OpCode;

constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();

/// A constant may have wrapped around already, and costs nothing to check.
bool is_safe(const Expr& result) { return !result.as_integer() && stays_within(result, 0x1p62); }
Expr as_real(const Expr& integer) { return convert(integer, DType::float64).real; }
Expr as_bits(const Expr& integer) { return convert(integer, DType::uint64).real; }

void check_size(const Expr& fits) {
  check(fits, Error::Kind::overflow,
        "the result does not fit in 64 bits, the limit for integers here. Compute in floats, or in "
        "int64 to wrap around.");
}

/// Whether an integer is what a real estimates, as against that less a multiple of 2^64. Bits wrap
/// around, where an analysis would take an i64 for the true result.
Expr agrees(const Expr& bits, const Expr& estimate) {
  const Expr wrapped = as_real(convert(bits, DType::int64).real);
  return ir::less(magnitude(estimate - wrapped), like(estimate, 0x1p62));
}

void check_integers(std::string_view name, Numbers x, const Expr& result) {
  const Expr& a = x.front().real;
  const Expr& b = x.back().real;
  if (name == "left_shift" || name == "right_shift") {
    check(ir::at_most(0, b), Error::Kind::value, "the shift count {} is negative", {b});
  }
  if (name == "add" && !is_safe(result)) {
    check_size(ir::at_most(lowest - ir::min(b, 0), a) && ir::at_most(a, highest - ir::max(b, 0)));
  } else if (name == "subtract" && !is_safe(result)) {
    check_size(ir::at_most(lowest + ir::max(b, 0), a) && ir::at_most(a, highest + ir::min(b, 0)));
  } else if (name == "multiply") {
    checked_product(a, b);
  } else if ((name == "negative" || name == "absolute") && !is_safe(a)) {
    check_size(ir::unequal(a, lowest));
  } else if (name == "floor_divide" && !is_safe(a)) {
    check_size(ir::unequal(a, lowest) || ir::unequal(b, -1));
  } else if (name == "left_shift" && !is_safe(result)) {
    check_size(ir::equal(ir::tidy(OpCode::shift_right, {result, b}), a));
  }
}

bool is_never_negative(const Expr& x) {
  if (const auto value = constant_value(x)) return *value >= 0;
  const auto* applied = x.as<ir::Op>();
  if (applied == nullptr || !ir::is_real(x.type()) || x.node().tree_size > 1000) return false;
  const auto& [code, operands] = *applied;
  if (code == OpCode::abs || code == OpCode::sqrt || code == OpCode::exp) return true;
  if (code == OpCode::mul && operands[0] == operands[1]) return true;
  return (code == OpCode::add || code == OpCode::mul || code == OpCode::cast) &&
         std::ranges::all_of(operands, is_never_negative);
}

Array integer_power(const Expr& base, const Expr& exponent) {
  check(ir::at_most(0, exponent), Error::Kind::unsupported,
        "an integer to the power {} is a float, but other powers here are integers. Make the base "
        "a float.",
        {exponent});
  const Expr result = raise_to(base, exponent).real;
  if (!holds(ir::at_most(-1, base) && ir::at_most(base, 1)) && !is_safe(result)) {
    check_size(agrees(raise_to(as_bits(base), as_bits(exponent)).real,
                      raise_to(as_real(base), as_real(exponent)).real));
  }
  return integer(result);
}

Array inexact_power(const Number& base, const Number& exponent, DType dtype) {
  const Expr zero = like(base.real, 0);
  const auto known = constant_value(exponent.real);
  if (exponent.imaginary || !known || *known < 0) {
    const Expr inverts = ir::less(exponent.real, zero) && is_finite(exponent);
    check(is_nonzero(base) || !(inverts || is_nonzero(exponent.imaginary.value_or(zero))),
          Error::Kind::zero_division, "zero cannot be raised to a negative or complex power");
  }
  const Expr finite = is_finite(base) && is_finite(exponent);
  if (!base.imaginary && !(known && *known == std::floor(*known))) {
    const Expr whole = ir::equal(ir::op(OpCode::floor, {exponent.real}), exponent.real);
    check(!(is_negative(base.real) && finite) || whole, Error::Kind::unsupported,
          "a fractional power of a negative number is complex. Make the base complex.");
  }
  Array result = scalar(raise_to(base, exponent), dtype, true);
  if (!known || *known < 0 || *known > 1) {
    check(!is_infinite(number_of(result)) || !finite, Error::Kind::overflow,
          "the result is out of range");
  }
  return result;
}

Array power(Numbers x, DType dtype) {
  if (dtype == DType::int64) {
    const Expr& exponent = x[1].real;
    if (holds(ir::at_most(0, exponent)) || !holds(ir::at_most(exponent, 0))) {
      return integer_power(x[0].real, exponent);
    }
    dtype = DType::float64;
  }
  return inexact_power(convert(x[0], dtype), convert(x[1], dtype), dtype);
}

}  // namespace

Expr is_negative(const Expr& x) {
  return is_never_negative(x) ? ir::boolean(false) : ir::less(x, like(x, 0));
}

Expr checked_product(const Expr& a, const Expr& b) {
  if (!is_safe(a * b)) check_size(agrees(as_bits(a) * as_bits(b), as_real(a) * as_real(b)));
  return a * b;
}

Array operate(const UfuncRow& row, const std::vector<Array>& operands) {
  const std::string_view name = row.name;
  DType common = result_type(operands);
  const bool keeps_booleans = row.nin() == 2 && (row.domain == Domain::bits || row.compares());
  if (common == DType::boolean && !keeps_booleans) common = DType::int64;
  if (is_complex(common) && row.compares() && name != "equal" && name != "not_equal") {
    fail(Error::Kind::type, {}, "complex numbers have no order");
  }
  const DType dtype = row.working_type(common);
  std::vector<Number> x;
  for (const Array& operand : operands) x.push_back(convert(number_of(operand), common));
  if (name == "power") return power(x, dtype);
  if (name == "divide" || name == "floor_divide" || name == "remainder") {
    check(is_nonzero(number_of(operands[1])), Error::Kind::zero_division, "division by zero");
  }
  const Number result = row.compute(x, dtype);
  if (dtype == DType::int64) check_integers(name, x, result.real);
  return scalar(result, row.result_of(dtype), true);
}

}  // namespace outboard::array::python
