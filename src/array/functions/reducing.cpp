#include "outboard/array/reducing.hpp"

#include <limits>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/mapping.hpp"
#include "array/functions/promotion.hpp"
#include "array/functions/reduction.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"
#include "support/infinity.hpp"

namespace outboard {
namespace {

using namespace array;
using ir::Expr;
using Options = const ReduceOptions&;

Array reduce(std::string_view name, std::string_view ufunc, const Array& array, Options options) {
  return operation(name, [&] { return Ufunc(ufunc).reduce(array, options); });
}

Array without_nan(const Array& array, double substitute) {
  if (!is_inexact(array.dtype())) return array;
  return map_elements(array, array.dtype(), [&](const Number& x) {
    return choose(is_nan(x), literal(substitute, array.dtype()), x);
  });
}

Array first_extreme(std::string_view ufunc, const Array& array, Options options) {
  if (options.axis.listed && options.axis.listed->size() != 1) {
    fail(Error::Kind::type, {}, "it takes one axis or none");
  }
  const Reduction reduction(array, lenient_axes(array, options.axis), options.keepdims);
  const Array best =
      Ufunc(ufunc).reduce(array, {.axis = options.axis, .keepdims = options.keepdims});
  const auto first = [&](const Place& place) {
    return reduction.combine(ir::OpCode::min, [&](const Place& within) {
      const Number x = element(array, reduction.source(place, within));
      return ir::select(is_equal(x, element(best, place)) || is_nan(x),
                        flat_index(within, reduction.lengths()),
                        std::numeric_limits<std::int64_t>::max());
    });
  };
  return deliver(generate(reduction.shape(), DType::int64, first), options.out);
}

Array first_number(std::string_view ufunc, double worst, const Array& array, Options options) {
  Array result = first_extreme(ufunc, without_nan(array, worst), options);
  const Array has_number = any(!isnan(array), {.axis = options.axis});
  check(all_elements(has_number, is_nonzero), Error::Kind::value, "all the elements are NaN");
  return result;
}

Array extreme_number(bool greatest, const Array& array, Options options) {
  if (kind_of(array.dtype()) != TypeKind::real || options.initial) {
    return Ufunc(greatest ? "fmax" : "fmin").reduce(array, options);
  }
  ReduceOptions inner = options;
  inner.out.reset();
  const Array numbers = without_nan(array, greatest ? -infinity : infinity);
  const std::vector parts{any(!isnan(array), {.axis = options.axis, .keepdims = options.keepdims}),
                          greatest ? max(numbers, inner) : min(numbers, inner)};
  const Number nan = literal(std::numeric_limits<double>::quiet_NaN(), parts[1].dtype());
  const auto chosen = [&](Numbers x) { return choose(x[0].real, x[1], nan); };
  return deliver(map_elements(parts, parts[1].dtype(), chosen), options.out);
}

Array python_bool(const Array& truth) { return scalar(number_of(truth), DType::boolean, true); }

}  // namespace

Array sum(const Array& array, Options options) { return reduce("sum", "add", array, options); }
Array prod(const Array& array, Options options) {
  return reduce("prod", "multiply", array, options);
}
Array min(const Array& array, Options options) { return reduce("min", "minimum", array, options); }
Array max(const Array& array, Options options) { return reduce("max", "maximum", array, options); }
Array any(const Array& array, Options options) {
  return reduce("any", "logical_or", array, options);
}
Array all(const Array& array, Options options) {
  return reduce("all", "logical_and", array, options);
}

Array ptp(const Array& array, Options options) {
  return operation("ptp", [&] {
    const ReduceOptions inner{.axis = options.axis, .keepdims = options.keepdims};
    return Ufunc("subtract")({max(array, inner), min(array, inner)}, {.out = options.out});
  });
}

Array count_nonzero(const Array& array, Options options) {
  return operation("count_nonzero", [&] { return sum(as_type(array, DType::boolean), options); });
}

Array argmin(const Array& array, Options options) {
  return operation("argmin", [&] { return first_extreme("minimum", array, options); });
}

Array argmax(const Array& array, Options options) {
  return operation("argmax", [&] { return first_extreme("maximum", array, options); });
}

Array nansum(const Array& array, Options options) {
  return operation("nansum", [&] { return sum(without_nan(array, 0), options); });
}

Array nanprod(const Array& array, Options options) {
  return operation("nanprod", [&] { return prod(without_nan(array, 1), options); });
}

Array nanmin(const Array& array, Options options) {
  return operation("nanmin", [&] { return extreme_number(false, array, options); });
}

Array nanmax(const Array& array, Options options) {
  return operation("nanmax", [&] { return extreme_number(true, array, options); });
}

Array nanargmin(const Array& array, Options options) {
  return operation("nanargmin", [&] { return first_number("minimum", infinity, array, options); });
}

Array nanargmax(const Array& array, Options options) {
  return operation("nanargmax", [&] { return first_number("maximum", -infinity, array, options); });
}

Array allclose(const Array& a, const Array& b, const Tolerance& tolerance) {
  return operation("allclose", [&] { return python_bool(all(isclose(a, b, tolerance))); });
}

Array array_equal(const Array& a, const Array& b, bool equal_nan) {
  return operation("array_equal", [&] {
    if (a.ndim() != b.ndim()) return Array(false);
    // Shapes that differ are no error, so only what both have is compared.
    Array x = strong(a);
    Array y = strong(b);
    for (int axis = 0; axis < a.ndim(); ++axis) {
      const Expr length = ir::min(shape_of(a)[axis], shape_of(b)[axis]);
      x = stretch(x, axis, 0, length);
      y = stretch(y, axis, 0, length);
    }
    const Array equal = all(equal_nan ? (x == y) | (isnan(x) & isnan(y)) : x == y);
    return scalar(number_of(equal).real && same_shape(shape_of(a), shape_of(b)), DType::boolean,
                  true);
  });
}

Array trace(const Array& array, const Array& offset, int axis1, int axis2,
            std::optional<DType> dtype) {
  return operation("trace", [&] {
    return sum(diagonal(array, offset, axis1, axis2), {.axis = -1, .dtype = dtype});
  });
}

Array cumsum(const Array& array, const AccumulateOptions& options) {
  return operation("cumsum", [&] { return Ufunc("add").accumulate(array, options); });
}

Array cumprod(const Array& array, const AccumulateOptions& options) {
  return operation("cumprod", [&] { return Ufunc("multiply").accumulate(array, options); });
}

std::vector<Array> nonzero(const Array& array) {
  std::vector<Array> places;
  perform("nonzero", [&] {
    require_ndim(array, "the array", 1);
    places = array::nonzero(as_type(array, DType::boolean));
  });
  return places;
}

Array flatnonzero(const Array& array) {
  return operation("flatnonzero", [&] { return outboard::nonzero(ravel(array))[0]; });
}

Array argwhere(const Array& array) {
  return operation("argwhere", [&] {
    const Array places = stack(outboard::nonzero(atleast_1d(array)));
    return transpose(stretch(places, 0, 0, array.ndim()));
  });
}

}  // namespace outboard
