#include <cmath>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/mapping.hpp"
#include "array/functions/promotion.hpp"
#include "outboard/array/making.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"

// Evenly spaced values, and grids of them.

namespace outboard {
namespace {

using namespace array;
using ir::Expr;

/// The length of Python's `range`, which stays affine where its sign and step are known.
Expr whole_count(const Expr& start, const Expr& stop, const Expr& step) {
  const Expr count = holds(ir::less(0, step))   ? ir::ceil_div(stop - start, step)
                     : holds(ir::less(step, 0)) ? ir::ceil_div(start - stop, -step)
                                                : -ir::floor_div(start - stop, step);
  return simplify(holds(ir::at_most(0, count)) ? count : ir::max(count, 0));
}

Expr length_of_range(const Array& start, const Array& stop, const Array& step) {
  for (const Array& bound : {start, stop, step}) {
    require_ndim(bound, "a bound or step", 0, 0);
    require_same_kind(bound.dtype(), DType::float64);
  }
  check(truth_of(step), Error::Kind::zero_division, "the step is zero");
  if (!is_inexact(start.dtype()) && !is_inexact(stop.dtype()) && !is_inexact(step.dtype())) {
    const auto index = [](const Array& x) {
      return index_of(x.dtype() == DType::boolean ? as_type(x, DType::int64) : x);
    };
    return whole_count(index(start), index(stop), index(step));
  }
  const Array count = ceil(as_type((stop - start) / step, DType::float64));
  check(truth_of(abs(count) < 0x1p62), Error::Kind::value, "the range has no finite length");
  return settle(ir::max(convert(number_of(count), DType::int64).real, 0));
}

/// `first + index * step` with NumPy's bits, on which it depends whether a grid meets 0 or an edge.
/// The choice keeps the product from fusing into the sum.
Number stepped(const Number& first, const Number& step, const Expr& index, DType dtype) {
  const Number distance = scale(step, convert(index, real_type(dtype)).real);
  if (!is_inexact(dtype)) return add(first, distance);
  return add(first, choose(ir::equal(index, 0), literal(0, dtype), distance));
}

DType spacing_type(const Array& start, const Array& stop) {
  return result_type({start, stop, 1.0});
}

Expr divisions_of(const Array& num, bool endpoint) {
  const Expr count = index_of(num);
  check(ir::at_most(0, count), Error::Kind::value, "the number of samples, {}, is negative",
        {count});
  return endpoint ? count - 1 : count;
}

/// With the samples along the first axis.
Array spaced(const Array& start, const Array& stop, const Array& num, bool endpoint) {
  const Expr divisions = divisions_of(num, endpoint);
  const DType dtype = spacing_type(start, stop);
  const Shape ends = common_shape({start, stop});
  const Formula first = broadcast(start, ends);
  const Formula last = broadcast(stop, ends);
  const Shape shape = inserted(ends, 0, endpoint ? divisions + 1 : divisions);
  return generate(shape, dtype, [&](const Place& place) {
    const Number a = convert(first(erased(place, 0)), dtype);
    const Number b = convert(last(erased(place, 0)), dtype);
    const Expr steps = ir::max(divisions, 1);
    const Number value =
        stepped(a, shrink(subtract(b, a), convert(steps, real_type(dtype)).real), place[0], dtype);
    return endpoint ? choose(ir::equal(place[0], steps), b, value) : value;
  });
}

/// The values along each axis of `mgrid`, in one type.
std::vector<Array> grid_lines(const std::vector<Slice>& slices) {
  std::vector<Array> numbers{0};
  for (const Slice& slice : slices) {
    if (!slice.stop) fail(Error::Kind::type, {}, "each slice needs a stop");
    numbers.insert(numbers.end(),
                   {slice.start.value_or(0), *slice.stop, real(slice.step.value_or(1))});
  }
  const DType dtype = result_type(numbers);
  std::vector<Array> lines;
  for (const Slice& slice : slices) {
    const Array start = slice.start.value_or(0);
    const Array step = slice.step.value_or(1);
    if (is_complex(step.dtype())) {
      lines.push_back(
          linspace(start, *slice.stop, as_type(abs(step), DType::int64), {.dtype = dtype}));
    } else if (slices.size() == 1) {
      lines.push_back(arange(start, *slice.stop, step, dtype));
    } else {
      lines.push_back(
          generate({length_of_range(start, *slice.stop, step)}, dtype, [&](const Place& place) {
            return stepped(convert(element(start, {}), dtype), convert(element(step, {}), dtype),
                           place[0], dtype);
          }));
    }
  }
  return lines;
}

std::vector<Array> open_grid(const std::vector<Array>& lines, Indexing indexing = Indexing::ij) {
  const int ndim = static_cast<int>(lines.size());
  std::vector<Array> result;
  for (int axis = 0; axis < ndim; ++axis) {
    const bool swapped = indexing == Indexing::xy && ndim > 1 && axis < 2;
    result.push_back(laid_along(lines[axis], swapped ? 1 - axis : axis, ndim));
  }
  return result;
}

}  // namespace

Array arange(const Array& stop) { return arange(0, stop); }

Array arange(const Array& start, const Array& stop, const Array& step, std::optional<DType> dtype) {
  return operation("arange", [&] {
    const Expr count = length_of_range(start, stop, step);
    const DType type = dtype.value_or(
        result_type({as_type(0, DType::int64), strong(start), strong(stop), strong(step)}));
    if (type == DType::boolean) fail(Error::Kind::type, {}, "a range cannot be of booleans");
    const Number first = number_of(as_type(start, type));
    // NumPy continues from the first two elements, after it has rounded them.
    const bool exact = !is_inexact(start.dtype()) && !is_inexact(step.dtype()) && is_integer(type);
    const Number stride = exact ? convert(number_of(step), type)
                                : subtract(convert(number_of(start + step), type), first);
    return generate({count}, type,
                    [&](const Place& place) { return stepped(first, stride, place[0], type); });
  });
}

Array linspace(const Array& start, const Array& stop, const Array& num,
               const SpacingOptions& options) {
  return operation("linspace", [&] {
    const Array values = moveaxis(spaced(start, stop, num, options.endpoint), 0, options.axis);
    const DType dtype = options.dtype.value_or(values.dtype());
    return as_type(is_integer(dtype) ? floor(values) : values, dtype);
  });
}

Array linspace_step(const Array& start, const Array& stop, const Array& num, bool endpoint) {
  return operation("linspace", [&] {
    const Expr divisions = divisions_of(num, endpoint);
    const DType dtype = spacing_type(start, stop);
    const Expr count = convert(divisions, real_type(dtype)).real;
    const Expr divisor = ir::select(ir::less(0, divisions), count, like(count, std::nan("")));
    return map_elements(std::vector{start, stop}, dtype, [&](Numbers x) {
      return shrink(subtract(convert(x[1], dtype), convert(x[0], dtype)), divisor);
    });
  });
}

Array logspace(const Array& start, const Array& stop, const Array& num, const Array& base,
               const SpacingOptions& options) {
  return operation("logspace", [&] {
    require_ndim(base, "the base", 0, 0);
    const Array values = power(
        base, linspace(start, stop, num, {.endpoint = options.endpoint, .axis = options.axis}));
    return as_type(values, options.dtype.value_or(values.dtype()));
  });
}

std::vector<Array> meshgrid(const std::vector<Array>& coordinates, const MeshgridOptions& options) {
  std::vector<Array> result;
  perform("meshgrid", [&] {
    for (const Array& line : coordinates) result.push_back(reshape(line, {-1}));
    result = open_grid(result, options.indexing);
    if (!options.sparse) result = broadcast_arrays(result);
    if (!options.copy) return;
    for (Array& grid : result) grid = copy(grid, Order::c);
  });
  return result;
}

Array mgrid(const std::vector<Slice>& slices) {
  return operation("mgrid", [&] { return array_of(broadcast_arrays(ogrid(slices))); });
}

std::vector<Array> ogrid(const std::vector<Slice>& slices) {
  std::vector<Array> result;
  perform("ogrid", [&] { result = open_grid(grid_lines(slices)); });
  return result;
}

Array indices(const std::vector<Array>& shape, DType dtype) {
  return operation("indices", [&] {
    std::vector<Array> lines;
    for (const Expr& size : shape_from(shape)) lines.push_back(arange(integer(size)));
    return array_of(broadcast_arrays(open_grid(lines)), dtype);
  });
}

}  // namespace outboard
