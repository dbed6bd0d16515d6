#include <cmath>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/mapping.hpp"
#include "array/functions/promotion.hpp"
#include "array/functions/reduction.hpp"
#include "outboard/array/reducing.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"

namespace outboard {
namespace {

using namespace array;
using Options = const ReduceOptions&;

/// How many elements go into each element of the result.
Array count_of(const Array& array, Options options) {
  const Reduction reduction(array, options.axis, options.keepdims);
  if (!options.where) return integer(element_count(reduction.lengths()));
  return sum(broadcast_to(*options.where, sizes_of(shape_of(array))),
             {.axis = options.axis, .keepdims = options.keepdims});
}

/// Divides in the total's type, and gives a number if that is one.
Array share(const Array& total, const Array& count) {
  const DType dtype = total.dtype();
  const DType exact = inexact_type(dtype);
  return map_elements(std::vector{total, count}, dtype, [&](Numbers x) {
    return convert(shrink(convert(x[0], exact), convert(x[1], real_type(exact)).real), dtype);
  });
}

/// The options of the sum behind a mean.
ReduceOptions summing(const Array& array, ReduceOptions options) {
  if (!options.dtype) options.dtype = inexact_type(array.dtype());
  options.out.reset();
  return options;
}

Array mean_of(const Array& array, Options options) {
  const Array count = count_of(array, options);
  return share(sum(array, summing(array, options)), count);
}

/// With `divisor` for the degrees of freedom.
Array variance_of(const Array& array, Options options, const Array& divisor) {
  ReduceOptions inner = summing(array, options);
  inner.keepdims = true;
  const Array deviation = strong(array) - mean_of(array, inner);
  const Array squares = map_elements(deviation, real_type(deviation.dtype()), squared_magnitude);
  return share(sum(squares, summing(squares, options)), divisor);
}

ReduceOptions skipping_nan(const Array& array, ReduceOptions options) {
  if (!is_inexact(array.dtype())) return options;
  if (options.dtype && !is_inexact(*options.dtype)) {
    fail(Error::Kind::type, {}, "dtype must be real or complex, as the array is");
  }
  options.where = options.where ? *options.where & !isnan(array) : !isnan(array);
  return options;
}

Array variance(const Array& array, Options options, const Array& ddof) {
  return variance_of(array, options, maximum(count_of(array, options) - ddof, 0));
}

Array variance_of_numbers(const Array& array, Options options, const Array& ddof) {
  if (!is_inexact(array.dtype())) return variance(array, options, ddof);
  const ReduceOptions inner = skipping_nan(array, options);
  const Array freedom = count_of(array, inner) - ddof;
  return variance_of(array, inner, where(freedom > 0, freedom, std::nan("")));
}

Array root_of(const Array& variance) { return as_type(sqrt(variance), variance.dtype()); }

/// Weights that are given for the reduced axes alone, as an array that broadcasts.
Array spread_weights(const Array& array, const Axes& given, const Array& weights) {
  const Shape shape = shape_of(array);
  if (holds(same_shape(shape, shape_of(weights)))) return weights;
  const std::vector<int> axes = axes_from(given, array.ndim());
  Shape wanted;
  Shape spread(shape.size(), 1);
  for (const int axis : axes) {
    wanted.push_back(shape[axis]);
    spread[axis] = shape[axis];
  }
  if (!given.listed) {
    check(same_shape(shape, shape_of(weights)), Error::Kind::type,
          "an axis is needed when the array and the weights differ in shape");
  }
  if (weights.ndim() == array.ndim() && wanted.size() != shape.size()) {
    check_same_shape(shape_of(weights), shape, "the weights have shape {}, and the array {}");
    return weights;
  }
  check_same_shape(shape_of(weights), wanted, "the weights have shape {}, and the axes {}");
  return view(weights, spread, [&](const Place& place) {
    Place source;
    for (const int axis : axes) source.push_back(place[axis]);
    return source;
  });
}

}  // namespace

Array mean(const Array& array, Options options) {
  return operation("mean", [&] { return deliver(mean_of(array, options), options.out); });
}

Array var(const Array& array, Options options, const Array& ddof) {
  return operation("var", [&] { return deliver(variance(array, options, ddof), options.out); });
}

Array stddev(const Array& array, Options options, const Array& ddof) {
  return operation("std",
                   [&] { return deliver(root_of(variance(array, options, ddof)), options.out); });
}

Array nanmean(const Array& array, Options options) {
  return operation("nanmean", [&] { return mean(array, skipping_nan(array, options)); });
}

Array nanvar(const Array& array, Options options, const Array& ddof) {
  return operation("nanvar",
                   [&] { return deliver(variance_of_numbers(array, options, ddof), options.out); });
}

Array nanstd(const Array& array, Options options, const Array& ddof) {
  return operation("nanstd", [&] {
    return deliver(root_of(variance_of_numbers(array, options, ddof)), options.out);
  });
}

Array average(const Array& array, Options options, const std::optional<Array>& weights) {
  return operation("average", [&] {
    if (!weights) return mean(array, options);
    const DType dtype = promote_types(inexact_type(array.dtype()), weights->dtype());
    const Array spread = as_type(spread_weights(array, options.axis, *weights), dtype);
    const ReduceOptions inner{.axis = options.axis, .keepdims = options.keepdims};
    const Array total = sum(spread, inner);
    check(all_elements(total, is_nonzero), Error::Kind::zero_division, "the weights sum to zero");
    return deliver(sum(array * spread, inner) / total, options.out);
  });
}

}  // namespace outboard
