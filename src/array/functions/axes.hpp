#pragma once

#include <functional>
#include <vector>

#include "array/build.hpp"
#include "outboard/array/elementwise.hpp"

// Axes and places, and views along one axis.

namespace outboard::array {

/// Counts a negative axis from the end, and raises an `axis` error if there is no such axis.
int axis_from(int axis, int ndim);
/// The same for several, which must differ.
std::vector<int> axes_from(const Axes& axes, int ndim);
/// 0, 1, ..., ndim - 1.
std::vector<int> every_axis(int ndim);
/// `order_of`, but never left empty to mean C order.
AxisOrder memory_order(const Array& array);
/// The order of a result that keeps to its operands', as NumPy's "K" does. C order wins a dispute.
AxisOrder common_order(const std::vector<Array>& operands, int ndim);
/// Raises a `value` error unless the array has from `least` to `most` axes.
void require_ndim(const Array& array, std::string_view what, int least, int most = 64);

Place replaced(Place place, int axis, const ir::Expr& index);
Place inserted(Place place, int axis, const ir::Expr& index);
Place erased(Place place, int axis);
Place joined(Place first, const Place& second);

/// Between a place and its number in C order.
ir::Expr flat_index(const Place& place, const Shape& shape);
Place place_at(ir::Expr flat, const Shape& shape);
ir::Expr is_empty(const Shape& shape);
ir::Expr same_shape(const Shape& a, const Shape& b);
/// Raises a `value` error unless the shapes are equal. They take the place of the two "{}".
void check_same_shape(const Shape& a, const Shape& b, std::string_view message);
std::vector<Array> sizes_of(const Shape& shape);

/// A view of `length` elements from `start` along an axis, which must be in bounds.
Array stretch(const Array& array, int axis, const ir::Expr& start, const ir::Expr& length);
/// A view without the axis.
Array section(const Array& array, int axis, const ir::Expr& index);
/// A vector as an array of `ndim` axes, in which it lies along `axis`.
Array laid_along(const Array& vector, int axis, int ndim);

/// Loops in the program over every place, in C order.
void loop_over(const Shape& shape, const std::function<void(const Place&)>& body);

}  // namespace outboard::array
