#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/mapping.hpp"
#include "array/functions/promotion.hpp"
#include "outboard/array/reducing.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"

// Differences, integrals, and sums of products of neighbours.

namespace outboard {
namespace {

using namespace array;
using ir::Expr;

/// `array[start:]` or `array[:-1]` along an axis, for a `start` of 1 or 0.
Array all_but_one(const Array& array, int axis, int start) {
  const Expr size = shape_of(array)[axis];
  if (holds(ir::less(0, size))) return stretch(array, axis, start, size - 1);
  return stretch(array, axis, ir::min(size, start), ir::max(size - 1, 0));
}

Array difference(const Array& array, int axis) {
  const Array later = all_but_one(array, axis, 1);
  const Array earlier = all_but_one(array, axis, 0);
  return array.dtype() == DType::boolean ? later != earlier : later - earlier;
}

/// The derivative along one axis of real or complex values.
class Slope {
 public:
  Slope(const Array& values, int axis, const Array& spacing)
      : values_(values), axis_(axis), size_(shape_of(values)[axis]), steps_(spacing) {
    require_ndim(spacing, "a spacing", 0, 1);
    if (spacing.ndim() == 0) return;
    check_same_shape(shape_of(spacing), {size_},
                     "coordinates of shape {} do not fit an axis of {}");
    const Array coordinates = as_type(spacing, inexact_type(spacing.dtype()));
    steps_ = laid_along(difference(coordinates, 0), axis, values.ndim());
  }

  [[nodiscard]] Array compute(int edge_order) const {
    check(ir::less(edge_order, size_), Error::Kind::value,
          "an axis of {} is too short for a gradient of edge order {}", {size_, edge_order});
    Array result = allocate(shape_of(values_), values_.dtype(), memory_order(values_));
    assign(stretch(result, axis_, 1, size_ - 2), centred());
    assign(stretch(result, axis_, 0, 1), one_sided(0, 1, edge_order));
    assign(stretch(result, axis_, size_ - 1, 1), one_sided(size_ - 1, -1, edge_order));
    return result;
  }

 private:
  [[nodiscard]] Array at(const Expr& start, const Expr& length = 1) const {
    return stretch(values_, axis_, start, length);
  }
  [[nodiscard]] Array step(const Expr& start, const Expr& length = 1) const {
    return steps_.ndim() == 0 ? steps_ : stretch(steps_, axis_, start, length);
  }

  [[nodiscard]] Array centred() const {
    const Expr n = size_ - 2;
    if (steps_.ndim() == 0) return (at(2, n) - at(0, n)) / (2.0 * steps_);
    const Array g = step(0, n);
    const Array h = step(1, n);
    return (g / h * (at(2, n) - at(1, n)) + h / g * (at(1, n) - at(0, n))) / (g + h);
  }

  [[nodiscard]] Array one_sided(const Expr& edge, int inwards, int order) const {
    const auto gap = [&](int k) { return step(inwards > 0 ? edge + k : edge - k - 1); };
    const auto slope = [&](int k) {
      const Expr near = edge + k * inwards;
      return (at(near + inwards) - at(near)) * inwards / gap(k);
    };
    if (order == 1) return slope(0);
    return slope(0) + (slope(0) - slope(1)) * gap(0) / (gap(0) + gap(1));
  }

  Array values_;
  int axis_;
  Expr size_;
  Array steps_;
};

/// Elements `first` to `first + length` of the full convolution.
Array convolution(const Array& a, const Array& v, const Expr& first, const Expr& length,
                  bool overlaps_whole) {
  const Expr n = shape_of(a)[0];
  const Expr m = shape_of(v)[0];
  if (!holds(ir::at_most(m, n)) && holds(ir::at_most(n, m))) {
    return convolution(v, a, first, length, overlaps_whole);
  }
  const bool whole = overlaps_whole && holds(ir::at_most(m, n));
  const DType dtype = promote_types(a.dtype(), v.dtype());
  return generate({length}, dtype, [&](const Place& place) {
    const Expr k = place[0] + first;
    const auto part = [&](bool imaginary) {
      const ir::Symbol j("j", ir::Type::i64);
      const Number term =
          multiply(convert(element(a, {k - j}), dtype), convert(element(v, {j}), dtype));
      return ir::reduce(dtype == DType::boolean ? ir::OpCode::logical_or : ir::OpCode::add,
                        {j, whole ? 0 : ir::max(k - n + 1, 0), whole ? m : ir::min(k + 1, m)},
                        imaginary ? *term.imaginary : term.real);
    };
    return is_complex(dtype) ? Number(part(false), part(true)) : Number(part(false));
  });
}

Array slide(const Array& a, const Array& v, Overlap mode, bool correlates) {
  require_ndim(a, "a", 1, 1);
  require_ndim(v, "v", 1, 1);
  const Expr n = shape_of(a)[0];
  const Expr m = shape_of(v)[0];
  check(!is_empty({n, m}), Error::Kind::value, "the arrays cannot be empty");
  Array kernel = correlates ? flip(v) : v;
  if (correlates && is_complex(v.dtype())) kernel = conj(kernel);
  const bool usual = holds(ir::at_most(m, n));
  const Expr shorter = usual ? m : ir::min(n, m);
  const Expr longer = usual ? n : ir::max(n, m);
  if (mode == Overlap::full) return convolution(a, kernel, 0, n + m - 1, false);
  if (mode == Overlap::valid)
    return convolution(a, kernel, shorter - 1, longer - shorter + 1, true);
  // NumPy correlates with the longer array first, and then reverses the result.
  const Expr spare = correlates && !usual ? ir::select(ir::less(n, m), n, m - 1) : shorter - 1;
  return convolution(a, kernel, ir::floor_div(spare, 2), longer, false);
}

}  // namespace

Array diff(const Array& array, const DiffOptions& options) {
  return operation("diff", [&] {
    if (options.n == 0) return array;
    if (options.n < 0) fail(Error::Kind::value, {}, "the order {} is negative", options.n);
    require_ndim(array, "the array", 1);
    const int axis = axis_from(options.axis, array.ndim());
    const auto edge = [&](const Array& given) {
      return given.ndim() > 0 ? given
                              : broadcast_to(given, sizes_of(replaced(shape_of(array), axis, 1)));
    };
    std::vector parts{array};
    if (options.prepend) parts.insert(parts.begin(), edge(*options.prepend));
    if (options.append) parts.push_back(edge(*options.append));
    Array result = parts.size() > 1 ? concatenate(parts, {.axis = axis}) : array;
    for (int order = 0; order < options.n; ++order) result = difference(result, axis);
    return result;
  });
}

std::vector<Array> gradient(const Array& array, const GradientOptions& options) {
  std::vector<Array> result;
  perform("gradient", [&] {
    const std::vector<int> axes = axes_from(options.axis, array.ndim());
    std::vector<Array> spacing =
        options.spacing.empty() ? std::vector<Array>{1.0} : options.spacing;
    if (spacing.size() == 1 && spacing[0].ndim() == 0)
      spacing = std::vector(axes.size(), spacing[0]);
    if (spacing.size() != axes.size()) {
      fail(Error::Kind::type, {}, "{} spacings do not fit {} axes", spacing.size(), axes.size());
    }
    if (options.edge_order != 1 && options.edge_order != 2) {
      fail(Error::Kind::value, {}, "edge_order must be 1 or 2, not {}", options.edge_order);
    }
    const Array values = is_integer(array.dtype()) ? as_type(array, DType::float64) : array;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      result.push_back(Slope(values, axes[i], spacing[i]).compute(options.edge_order));
    }
  });
  return result;
}

Array trapezoid(const Array& y, const std::optional<Array>& x, const Array& dx, int axis) {
  return operation("trapezoid", [&] {
    const int along = axis_from(axis, y.ndim());
    Array width = x ? diff(*x, {.axis = x->ndim() == 1 ? 0 : axis}) : dx;
    if (x && x->ndim() == 1) width = laid_along(width, along, y.ndim());
    return sum(width * (all_but_one(y, along, 1) + all_but_one(y, along, 0)) / 2.0, {.axis = axis});
  });
}

Array cross(const Array& a, const Array& b, int axis) {
  return operation("cross", [&] {
    const auto component = [&](const Array& vectors, int index) {
      require_ndim(vectors, "a vector", 1);
      const int along = axis_from(axis, vectors.ndim());
      const Expr length = shape_of(vectors)[along];
      check(ir::unequal(length, 2), Error::Kind::unsupported,
            "vectors of length 2 are not supported. Write a[0] * b[1] - a[1] * b[0].");
      check(ir::equal(length, 3), Error::Kind::value, "the vectors have length {}, not 3",
            {length});
      return section(vectors, along, index % 3);
    };
    std::vector<Array> parts;
    for (int i = 0; i < 3; ++i) {
      parts.push_back(component(a, i + 1) * component(b, i + 2) -
                      component(a, i + 2) * component(b, i + 1));
    }
    return moveaxis(stack(parts, {.axis = -1}), -1, axis);
  });
}

Array polyval(const Array& coefficients, const Array& x) {
  return operation("polyval", [&] {
    require_ndim(coefficients, "the coefficients", 1, 1);
    const std::int64_t count = known(shape_of(coefficients)[0], "the number of coefficients");
    Array result = zeros_like(x);
    for (std::int64_t i = 0; i < count; ++i) result = result * x + section(coefficients, 0, i);
    return result;
  });
}

Array convolve(const Array& a, const Array& v, Overlap mode) {
  return operation("convolve", [&] { return slide(atleast_1d(a), atleast_1d(v), mode, false); });
}

Array correlate(const Array& a, const Array& v, Overlap mode) {
  return operation("correlate", [&] { return slide(a, v, mode, true); });
}

}  // namespace outboard
