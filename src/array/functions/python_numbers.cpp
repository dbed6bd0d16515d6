#include "array/functions/python_numbers.hpp"

#include <cmath>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/promotion.hpp"
#include "array/functions/python_operators.hpp"
#include "outboard/array/elementwise.hpp"
#include "support/error.hpp"

namespace outboard::array::python {
namespace {

using ir::Expr;
using ir::OpCode;

Number only_number(const Array& x) {
  if (x.ndim() != 0) {
    fail(Error::Kind::type, {},
         "it takes a number, not an array with axes. Index it, or use NumPy's function.");
  }
  return number_of(x);
}

/// NumPy's complex numbers lose their imaginary parts where Python's are refused.
Expr only_real(const Array& x) {
  if (is_complex(x.dtype()) && (is_weak(x) || !is_scalar(x))) {
    fail(Error::Kind::type, {}, "it takes a real number, not a complex one");
  }
  return only_number(x).real;
}

Array extreme(const std::vector<Array>& numbers, bool greatest) {
  if (numbers.empty()) fail(Error::Kind::value, {}, "there are no numbers to choose from");
  Array best = numbers[0];
  for (const Array& next : std::span(numbers).subspan(1)) {
    const Expr better = truth_of(greatest ? next > best : next < best);
    const DType dtype = result_type({best, next});
    const bool weak = is_weak(best) && is_weak(next);
    const Number a = convert(only_number(best), dtype);
    const Number b = convert(only_number(next), dtype);
    if (dtype == DType::int64) {
      best = scalar(greatest ? ir::max(a.real, b.real) : ir::min(a.real, b.real), dtype, weak);
      continue;
    }
    for (const auto& [number, wins] : {std::pair(best, !better), std::pair(next, better)}) {
      if (!is_weak(number) || !is_integer(number.dtype()) || !is_integer(dtype)) continue;
      const Expr value = number_of(number).real;
      check(!wins || fits(value, dtype), Error::Kind::overflow,
            fmt::format("the result {{}} does not fit the other number's {}", name_of(dtype)),
            {value});
    }
    best = scalar(choose(better, b, a), dtype, weak);
  }
  return best;
}

/// Python rounds the exact value, so 2.675, which is stored as a little less, goes to 2.67.
Expr round_exactly(const Expr& x, int digits) {
  const Expr factor = like(x, std::pow(10.0, std::abs(digits)));
  const Expr scaled = digits >= 0 ? x * factor : x / factor;
  const Expr lost = digits >= 0 ? ir::op(OpCode::fma, {x, factor, -scaled})
                                : ir::op(OpCode::fma, {-scaled, factor, x});
  const Expr half = like(x, 0.5);
  const Expr is_tie = ir::equal(ir::op(OpCode::floor, {scaled}) + half, scaled);
  const Expr nudge = ir::select(is_tie && is_nonzero(lost), half, like(x, 0));
  const Expr nearest = ir::op(OpCode::rint, {scaled + ir::op(OpCode::copysign, {nudge, lost})});
  const Expr whole = ir::op(OpCode::copysign, {nearest, x});
  return ir::select(ir::less(magnitude(scaled), like(x, 0x1p52)),
                    digits >= 0 ? whole / factor : whole * factor, x);
}

Expr round_integer(const Expr& x, int digits) {
  if (digits >= 0) return x;
  std::int64_t unit = 1;
  for (int digit = 0; digit > digits; --digit) unit *= 10;
  const Expr below = ir::floor_div(x, unit);
  const Expr up = ir::less(unit / 2, ir::floor_mod(x, unit) + ir::floor_mod(below, 2));
  return checked_product(below + ir::select(up, 1, 0), unit);
}

}  // namespace

Array to_bool(const Array& x) {
  return operation("bool", [&] { return scalar(truth_of(x), DType::boolean, true); });
}

Array to_int(const Array& x) {
  return operation("int", [&] {
    const Expr value = only_real(x);
    const Expr result = convert(value, DType::int64).real;
    if (ir::is_real(value.type())) {
      check(!is_nan(value), Error::Kind::value, "NaN cannot be converted to an integer");
      check(ir::at_most(like(value, -0x1p63), value) && ir::less(value, like(value, 0x1p63)),
            Error::Kind::overflow, "the number does not fit in an integer of 64 bits");
    } else if (value.type() == ir::Type::u64) {
      check(ir::at_most(0, result), Error::Kind::overflow,
            "the number does not fit in a signed integer of 64 bits");
    }
    return integer(result);
  });
}

Array to_float(const Array& x) {
  return operation(
      "float", [&] { return scalar(convert(only_real(x), DType::float64), DType::float64, true); });
}

Array to_complex(const Array& real, const std::optional<Array>& imaginary) {
  return operation("complex", [&] {
    Number z = convert(only_number(real), DType::complex128);
    if (imaginary) {
      const Number y = convert(only_number(*imaginary), DType::complex128);
      if (is_complex(imaginary->dtype())) z.real = z.real - *y.imaginary;
      z.imaginary = is_complex(real.dtype()) ? *z.imaginary + y.real : y.real;
    }
    return scalar(z, DType::complex128, true);
  });
}

Array min(const std::vector<Array>& numbers) {
  return operation("min", [&] { return extreme(numbers, false); });
}

Array max(const std::vector<Array>& numbers) {
  return operation("max", [&] { return extreme(numbers, true); });
}

Array round(const Array& x, std::optional<int> digits) {
  return operation("round", [&] {
    if (!is_scalar(x) || is_complex(x.dtype())) {
      fail(Error::Kind::type, {}, "it takes a real number. Use NumPy's round for anything else.");
    }
    const bool whole = !is_inexact(x.dtype());
    if (!digits) return to_int(whole ? x : rint(x));
    if (!is_weak(x)) return outboard::round(x, *digits);
    // Beyond these the power of ten is not exact.
    if (*digits < (whole ? -18 : -22) || (!whole && *digits > 22)) {
      fail(Error::Kind::unsupported, {}, "rounding to {} digits is not supported", *digits);
    }
    if (whole) return integer(round_integer(convert(number_of(x), DType::int64).real, *digits));
    return scalar(round_exactly(number_of(x).real, *digits), DType::float64, true);
  });
}

std::pair<Array, Array> divmod(const Array& a, const Array& b) {
  return {Ufunc("floor_divide").as_operator({a, b}), a % b};
}

}  // namespace outboard::array::python
