#include "outboard/array/elementwise.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/mapping.hpp"
#include "array/functions/promotion.hpp"
#include "ir/ops.hpp"
#include "outboard/array/making.hpp"
#include "support/error.hpp"

namespace outboard {
namespace {

using namespace array;
using ir::Expr;

/// A bound of `clip` that lies beyond an integer type's own has no effect, and is no error.
Array within_type(const Array& bound, DType dtype, bool upper) {
  if (!is_weak(bound) || !is_integer(bound.dtype()) || !is_integer(dtype)) return bound;
  const ir::Value limit = *ir::identity(upper ? ir::OpCode::min : ir::OpCode::max, type_of(dtype));
  if (upper && ir::info(limit.type).bytes == 8) return bound;
  const Expr value = number_of(bound).real;
  return integer(upper ? ir::min(value, limit.integer) : ir::max(value, limit.integer));
}

Expr round_to_decimals(const Expr& x, int decimals) {
  if (decimals == 0) return ir::op(ir::OpCode::rint, {x});
  const Expr factor = like(x, std::pow(10.0, std::abs(decimals)));
  return decimals > 0 ? ir::op(ir::OpCode::rint, {x * factor}) / factor
                      : ir::op(ir::OpCode::rint, {x / factor}) * factor;
}

/// Applies the function to a real, or to each part of a complex number.
Number each_part(const Number& x, const std::function<Expr(const Expr&)>& function) {
  return x.imaginary ? Number(function(x.real), function(*x.imaginary)) : Number(function(x.real));
}

}  // namespace

Array where(const Array& condition, const Array& then, const Array& otherwise) {
  return operation("where", [&] {
    const DType dtype = result_type({then, otherwise});
    const std::vector operands{condition, then, otherwise};
    return asarray(map_elements(operands, dtype, [&](Numbers x) {
      return choose(is_nonzero(x[0]), convert(x[1], dtype), convert(x[2], dtype));
    }));
  });
}

Array clip(const Array& x, const std::optional<Array>& min, const std::optional<Array>& max,
           const std::optional<Array>& out) {
  return operation("clip", [&] {
    std::vector operands{strong(x)};
    if (min) operands.push_back(within_type(*min, x.dtype(), false));
    if (max) operands.push_back(within_type(*max, x.dtype(), true));
    if (operands.size() == 1) return Ufunc("positive")(operands, {.out = out});
    const DType dtype = result_type(operands);
    const Array raised = min && max ? maximum(as_type(x, dtype), operands[1]) : operands[0];
    return Ufunc(max ? "minimum" : "maximum")({raised, operands.back()}, {.out = out});
  });
}

Array round(const Array& x, int decimals, const std::optional<Array>& out) {
  return operation("round", [&] {
    const DType dtype = x.dtype();
    if (dtype == DType::boolean) return Ufunc("rint")({x}, {.out = out});
    if (out) require_same_kind(dtype, out->dtype());
    const auto rounded = [&](const Number& number) {
      if (is_integer(dtype) && decimals >= 0) return number;
      const auto part = [&](const Expr& real) { return round_to_decimals(real, decimals); };
      return convert(each_part(convert(number, inexact_type(dtype)), part), dtype);
    };
    return deliver(map_elements(x, dtype, rounded), out);
  });
}

Array real(const Array& x) {
  return operation("real", [&] {
    if (is_weak(x) && x.dtype() == DType::boolean) return +x;
    if (!is_complex(x.dtype())) return x;
    if (is_scalar(x)) return scalar(number_of(x).real, real_type(x.dtype()), is_weak(x));
    return part_of(x, false);
  });
}

Array imag(const Array& x) {
  return operation("imag", [&] {
    if (!is_scalar(x)) return is_complex(x.dtype()) ? part_of(x, true) : read_only(zeros_like(x));
    const DType dtype = real(x).dtype();
    return scalar(number_of(x).imaginary.value_or(literal(0, type_of(dtype))), dtype, is_weak(x));
  });
}

Array angle(const Array& z, bool deg) {
  return operation("angle", [&] {
    const Array radians = arctan2(is_complex(z.dtype()) ? imag(z) : 0, real(strong(z)));
    return deg ? radians * (180 / std::numbers::pi) : radians;
  });
}

Array sinc(const Array& x) {
  return operation("sinc", [&] {
    const Array turn = strong(x) * std::numbers::pi;
    const std::vector operands{turn, sin(turn)};
    return map_elements(operands, turn.dtype(), [&](Numbers y) {
      return choose(is_nonzero(y[0]), divide(y[1], y[0]), literal(1, turn.dtype()));
    });
  });
}

Array nan_to_num(const Array& x, const Array& nan, const std::optional<Array>& posinf,
                 const std::optional<Array>& neginf) {
  return operation("nan_to_num", [&] {
    const DType part_type = real_type(x.dtype());
    const double largest = part_type == DType::float32 ? std::numeric_limits<float>::max()
                                                       : std::numeric_limits<double>::max();
    const std::vector operands{x, nan, posinf.value_or(largest), neginf.value_or(-largest)};
    return map_elements(operands, x.dtype(), [&](Numbers y) {
      if (!is_inexact(part_type)) return y[0];
      const auto given = [&](int which) { return convert(y[which], part_type).real; };
      return each_part(y[0], [&](const Expr& part) {
        const Expr bound = ir::select(ir::less(like(part, 0), part), given(2), given(3));
        return ir::select(is_finite(part), part, ir::select(is_nan(part), given(1), bound));
      });
    });
  });
}

Array isclose(const Array& a, const Array& b, const Tolerance& tolerance) {
  return operation("isclose", [&] {
    const Array y = is_inexact(b.dtype()) ? b : b * 1.0;
    const Array size = Ufunc("absolute").as_operator({y});
    const Array near = abs(a - y) <= tolerance.atol + tolerance.rtol * size;
    const Array close = (near & isfinite(y)) | (a == y);
    return tolerance.equal_nan ? close | (isnan(a) & isnan(y)) : close;
  });
}

}  // namespace outboard
