#include "array/functions/axes.hpp"

#include <algorithm>
#include <numeric>

#include "array/facts.hpp"
#include "ir/build.hpp"
#include "support/error.hpp"

namespace outboard::array {
namespace {

/// Whether the operands that have a say all keep axis `a` outside axis `b`.
std::optional<bool> lies_outside(int a, int b, const std::vector<Array>& operands, int ndim) {
  std::optional<bool> verdict;
  for (const Array& operand : operands) {
    const int missing = ndim - operand.ndim();
    const auto varies = [&](int axis) {
      return axis >= missing && shape_of(operand)[axis - missing].as_integer() != 1;
    };
    if (!varies(a) || !varies(b)) continue;
    const AxisOrder order = memory_order(operand);
    verdict = verdict.value_or(true) &&
              std::ranges::find(order, a - missing) < std::ranges::find(order, b - missing);
  }
  return verdict;
}

}  // namespace

int axis_from(int axis, int ndim) {
  if (axis < -ndim || axis >= ndim) {
    fail(Error::Kind::axis, {}, "axis {} is out of bounds for an array of dimension {}", axis,
         ndim);
  }
  return axis < 0 ? axis + ndim : axis;
}

std::vector<int> axes_from(const Axes& axes, int ndim) {
  if (!axes.listed) return every_axis(ndim);
  std::vector<int> result;
  for (const int axis : *axes.listed) result.push_back(axis_from(axis, ndim));
  for (const int axis : result) {
    if (std::ranges::count(result, axis) > 1) {
      fail(Error::Kind::value, {}, "axis {} is repeated", axis);
    }
  }
  return result;
}

std::vector<int> every_axis(int ndim) {
  std::vector<int> axes(ndim);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

AxisOrder memory_order(const Array& array) {
  const AxisOrder order = array.ndim() > 1 ? order_of(array) : AxisOrder();
  return order.empty() ? every_axis(array.ndim()) : order;
}

AxisOrder common_order(const std::vector<Array>& operands, int ndim) {
  AxisOrder order;
  for (int axis = ndim - 1; axis >= 0; --axis) {
    auto position = order.begin();
    for (auto other = order.begin(); other != order.end(); ++other) {
      const auto outside = lies_outside(*other, axis, operands, ndim);
      if (outside == false) break;
      if (outside) position = other + 1;
    }
    order.insert(position, axis);
  }
  return order;
}

void require_ndim(const Array& array, std::string_view what, int least, int most) {
  const int ndim = array.ndim();
  if (ndim >= least && ndim <= most) return;
  const int bound = ndim < least ? least : most;
  const char* relation = ndim < least ? "at least " : "at most ";
  fail(Error::Kind::value, {}, "{} must have {}{} {}, not {}", what, least == most ? "" : relation,
       bound, bound == 1 ? "axis" : "axes", ndim);
}

Place replaced(Place place, int axis, const ir::Expr& index) {
  place[axis] = index;
  return place;
}

Place inserted(Place place, int axis, const ir::Expr& index) {
  place.insert(place.begin() + axis, index);
  return place;
}

Place erased(Place place, int axis) {
  place.erase(place.begin() + axis);
  return place;
}

Place joined(Place first, const Place& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

ir::Expr flat_index(const Place& place, const Shape& shape) {
  ir::Expr flat = 0;
  for (std::size_t axis = 0; axis < place.size(); ++axis) flat = flat * shape[axis] + place[axis];
  return flat;
}

Place place_at(ir::Expr flat, const Shape& shape) {
  Place place = shape;
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    place[axis] = axis == 0 ? flat : ir::floor_mod(flat, shape[axis]);
    flat = ir::floor_div(flat, shape[axis]);
  }
  return place;
}

ir::Expr is_empty(const Shape& shape) {
  ir::Expr empty = ir::boolean(false);
  for (const ir::Expr& size : shape) empty = empty || ir::at_most(size, 0);
  return empty;
}

ir::Expr same_shape(const Shape& a, const Shape& b) {
  if (a.size() != b.size()) return ir::boolean(false);
  ir::Expr same = ir::boolean(true);
  for (std::size_t axis = 0; axis < a.size(); ++axis) same = same && ir::equal(a[axis], b[axis]);
  return same;
}

void check_same_shape(const Shape& a, const Shape& b, std::string_view message) {
  if (a == b) return;
  std::vector<ir::Expr> values;
  const std::string first = shape_pattern(a, values);
  const std::string second = shape_pattern(b, values);
  check(same_shape(a, b), Error::Kind::value, fmt::format(fmt::runtime(message), first, second),
        values);
}

std::vector<Array> sizes_of(const Shape& shape) {
  std::vector<Array> sizes;
  for (const ir::Expr& size : shape) sizes.push_back(integer(size));
  return sizes;
}

Array stretch(const Array& array, int axis, const ir::Expr& start, const ir::Expr& length) {
  return view(array, replaced(shape_of(array), axis, length),
              [&](const Place& place) { return replaced(place, axis, place[axis] + start); });
}

Array section(const Array& array, int axis, const ir::Expr& index) {
  return view(array, erased(shape_of(array), axis),
              [&](const Place& place) { return inserted(place, axis, index); });
}

Array laid_along(const Array& vector, int axis, int ndim) {
  return view(vector, replaced(Shape(ndim, 1), axis, shape_of(vector)[0]),
              [&](const Place& place) { return Place{place[axis]}; });
}

void loop_over(const Shape& shape, const std::function<void(const Place&)>& body) {
  if (shape.empty()) return body({});
  loop(0, shape[0], [&](const ir::Expr& index) {
    loop_over(erased(shape, 0), [&](const Place& rest) { body(inserted(rest, 0, index)); });
  });
}

}  // namespace outboard::array
