#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/mapping.hpp"
#include "array/functions/promotion.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"

namespace outboard {
namespace {

using namespace array;
using ir::Expr;

std::vector<Array> each(const std::vector<Array>& arrays,
                        const std::function<Array(const Array&)>& change) {
  std::vector<Array> changed;
  for (const Array& array : arrays) changed.push_back(change(array));
  return changed;
}

void require_some(const std::vector<Array>& arrays) {
  if (arrays.empty()) fail(Error::Kind::value, {}, "at least one array is needed");
}

Array join_along(const std::vector<Array>& arrays, int given_axis, DType dtype) {
  require_ndim(arrays[0], "the arrays", 1);
  const int ndim = arrays[0].ndim();
  const int axis = axis_from(given_axis, ndim);
  const Shape first = shape_of(arrays[0]);
  Expr total = 0;
  for (const Array& array : arrays) {
    require_ndim(array, "every array", ndim, ndim);
    const Expr length = shape_of(array)[axis];
    check_same_shape(shape_of(array), replaced(first, axis, length),
                     "an array has shape {}, but to match the first it needs {}");
    total = simplify(total + length);
  }
  Array result = allocate(replaced(first, axis, total), dtype, common_order(arrays, ndim));
  Expr start = 0;
  for (const Array& array : arrays) {
    const Expr length = shape_of(array)[axis];
    store(stretch(result, axis, start, length),
          [&](const Place& place) { return convert(element(array, place), dtype); });
    start = simplify(start + length);
  }
  return result;
}

}  // namespace

Array concatenate(const std::vector<Array>& arrays, const JoinOptions& options) {
  return operation("concatenate", [&] {
    require_some(arrays);
    if (options.out && options.dtype)
      fail(Error::Kind::type, {}, "it takes out or dtype, not both");
    const DType dtype =
        options.out ? options.out->dtype() : options.dtype.value_or(result_type(arrays));
    for (const Array& array : arrays) require_same_kind(array, dtype);
    const auto flat = [](const Array& array) { return reshape(array, {-1}); };
    const std::vector<Array> parts = options.axis ? arrays : each(arrays, flat);
    return deliver(join_along(parts, options.axis.value_or(0), dtype), options.out);
  });
}

Array stack(const std::vector<Array>& arrays, const JoinOptions& options) {
  return operation("stack", [&] {
    if (!options.axis) fail(Error::Kind::type, {}, "it needs an axis");
    const auto expanded = [&](const Array& array) {
      check_same_shape(shape_of(arrays[0]), shape_of(array), "the arrays have shapes {} and {}");
      return expand_dims(array, *options.axis);
    };
    return concatenate(each(arrays, expanded), options);
  });
}

Array hstack(const std::vector<Array>& arrays, std::optional<DType> dtype) {
  return operation("hstack", [&] {
    require_some(arrays);
    return concatenate(each(arrays, atleast_1d),
                       {.axis = arrays[0].ndim() > 1 ? 1 : 0, .dtype = dtype});
  });
}

Array vstack(const std::vector<Array>& arrays, std::optional<DType> dtype) {
  return operation("vstack",
                   [&] { return concatenate(each(arrays, atleast_2d), {.dtype = dtype}); });
}

Array dstack(const std::vector<Array>& arrays) {
  return operation("dstack", [&] { return concatenate(each(arrays, atleast_3d), {.axis = 2}); });
}

Array column_stack(const std::vector<Array>& arrays) {
  const auto columns = [](const Array& array) {
    return array.ndim() < 2 ? transpose(atleast_2d(array)) : array;
  };
  return operation("column_stack", [&] { return concatenate(each(arrays, columns), {.axis = 1}); });
}

Array append(const Array& array, const Array& values, std::optional<int> axis) {
  return operation("append",
                   [&] { return concatenate({strong(array), strong(values)}, {.axis = axis}); });
}

}  // namespace outboard
