#include <algorithm>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/promotion.hpp"
#include "outboard/array/reducing.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"

namespace outboard {
namespace {

using namespace array;
using ir::Expr;

const std::pair<Array, Array>& for_axis(const Margins& margins, int axis, int ndim) {
  if (margins.size() != 1 && std::ssize(margins) != ndim) {
    fail(Error::Kind::value, {}, "{} pairs do not fit {} axes", margins.size(), ndim);
  }
  return margins[margins.size() == 1 ? 0 : axis];
}

/// The part of the result before or after the elements that it continues along an axis.
struct Margin {
  Array target;
  Array inside;
  int axis;
  bool before;

  [[nodiscard]] Expr width() const { return shape_of(target)[axis]; }
  [[nodiscard]] Expr size() const { return shape_of(inside)[axis]; }
  [[nodiscard]] Array edge() const { return stretch(inside, axis, before ? 0 : size() - 1, 1); }

  /// `source` takes a distance from 0 beyond this end, and gives one from 0 within it.
  void copy(const std::function<Expr(const Expr&)>& source) const {
    store(target, [&](const Place& place) {
      const Expr depth = source(before ? width() - 1 - place[axis] : place[axis]);
      return element(inside, replaced(place, axis, before ? depth : size() - 1 - depth));
    });
  }

  /// `skipped` is 1 if the mirror lies on the last element, and 0 if it lies beyond.
  void mirror(int skipped) const {
    if (holds(ir::at_most(width() + skipped, size()))) {
      return copy([&](const Expr& distance) { return distance + skipped; });
    }
    const Expr period = (size() - skipped) * 2;
    copy([&](const Expr& distance) {
      const Expr phase = ir::floor_mod(distance + skipped, period);
      return ir::min(phase, period - phase + (skipped - 1));
    });
  }

  void wrap() const {
    const bool once = holds(ir::at_most(width(), size()));
    copy([&](const Expr& distance) {
      return size() - 1 - (once ? distance : ir::floor_mod(distance, size()));
    });
  }

  void ramp(const Array& end) const {
    const Array values = linspace(end, section(edge(), axis, 0), integer(width()),
                                  {.endpoint = false, .dtype = target.dtype(), .axis = axis});
    assign(target, before ? values : flip(values, axis));
  }

  void fill(PadMode mode, const Array& value) const {
    const ReduceOptions along{.axis = axis, .keepdims = true};
    switch (mode) {
      case PadMode::constant: return assign(target, value);
      case PadMode::edge: return copy([](const Expr&) { return 0; });
      case PadMode::wrap: return wrap();
      case PadMode::reflect: return mirror(1);
      case PadMode::symmetric: return mirror(0);
      case PadMode::linear_ramp: return ramp(value);
      case PadMode::maximum: return assign(target, max(inside, along));
      case PadMode::minimum: return assign(target, min(inside, along));
      case PadMode::mean: {
        const Array average = mean(inside, along);
        return assign(target, is_integer(target.dtype()) ? rint(average) : average);
      }
      case PadMode::empty: return;
    }
  }
};

}  // namespace

Array pad(const Array& array, const Margins& widths, PadMode mode, const Margins& values) {
  return operation("pad", [&] {
    const int ndim = array.ndim();
    const Shape sizes = shape_of(array);
    Shape shape;
    std::vector<Shape> ends;
    for (int axis = 0; axis < ndim; ++axis) {
      const auto& [before, after] = for_axis(widths, axis, ndim);
      ends.push_back(shape_from({before, after}));
      shape.push_back(simplify(ends[axis][0] + sizes[axis] + ends[axis][1]));
    }
    const bool fortran = std::ranges::is_sorted(memory_order(array), std::greater());
    Array result = allocate(shape, array.dtype(), fortran ? memory_order(array) : AxisOrder());
    // All along the axes that are done, and only the middle of the rest.
    const auto region = [&](int done) {
      Array part = result;
      for (int axis = done; axis < ndim; ++axis)
        part = stretch(part, axis, ends[axis][0], sizes[axis]);
      return part;
    };
    assign(region(0), array);
    for (int axis = 0; axis < ndim; ++axis) {
      const bool reads = mode != PadMode::constant && mode != PadMode::empty;
      const Expr has_elements = reads ? ir::less(0, sizes[axis]) : ir::boolean(true);
      check(has_elements || ir::equal(shape[axis], 0), Error::Kind::value,
            "the empty axis {} can only be padded with a constant", {axis});
      const Array before = stretch(region(axis + 1), axis, 0, ends[axis][0]);
      const Array after =
          stretch(region(axis + 1), axis, ends[axis][0] + sizes[axis], ends[axis][1]);
      const auto& [first, last] = for_axis(values, axis, ndim);
      only_if(has_elements, [&] {
        Margin{before, region(axis), axis, true}.fill(mode, first);
        Margin{after, region(axis), axis, false}.fill(mode, last);
      });
    }
    return result;
  });
}

}  // namespace outboard
