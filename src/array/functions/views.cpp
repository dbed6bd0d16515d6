#include <algorithm>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/mapping.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"

namespace outboard {
namespace {

using namespace array;
using ir::Expr;

constexpr int new_axis = -1;

/// A view that has the listed axes of the array, or `new_axis` ones. The others must have length 1.
Array with_axes(const Array& array, const std::vector<int>& axes) {
  Shape shape;
  for (const int axis : axes) shape.push_back(axis == new_axis ? 1 : shape_of(array)[axis]);
  return view(array, shape, [&](const Place& place) {
    Place source(array.ndim(), 0);
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (axes[i] != new_axis) source[axes[i]] = place[i];
    }
    return source;
  });
}

/// These keep an index free of `min` and `max` where the trace knows the answer.
Expr lesser(const Expr& a, const Expr& b) {
  return holds(ir::at_most(a, b)) ? a : holds(ir::at_most(b, a)) ? b : ir::min(a, b);
}
Expr positive_part(const Expr& a) {
  return holds(ir::at_most(0, a)) ? a : holds(ir::at_most(a, 0)) ? 0 : ir::max(a, 0);
}

/// Unlike NumPy's `diagonal`, it can be written.
Array diagonal_of(const Array& array, const Expr& offset, int rows, int columns) {
  const Shape shape = shape_of(array);
  const Expr right = positive_part(offset);
  const Expr down = positive_part(-offset);
  Shape result = erased(erased(shape, std::max(rows, columns)), std::min(rows, columns));
  result.push_back(positive_part(lesser(shape[rows] - down, shape[columns] - right)));
  return view(array, result, [&](const Place& place) {
    Place source(place.begin(), place.end() - 1);
    source = inserted(inserted(source, std::min(rows, columns), 0), std::max(rows, columns), 0);
    source[rows] = place.back() + down;
    source[columns] = place.back() + right;
    return source;
  });
}

}  // namespace

Array transpose(const Array& array, const Axes& axes) {
  return operation("transpose", [&] {
    if (axes.listed && std::ssize(*axes.listed) != array.ndim()) {
      fail(Error::Kind::value, {}, "the array has {} axes, not {}", array.ndim(),
           axes.listed->size());
    }
    std::vector<int> order = axes_from(axes, array.ndim());
    if (!axes.listed) std::ranges::reverse(order);
    return is_scalar(array) && !is_weak(array) ? array : with_axes(array, order);
  });
}

Array swapaxes(const Array& array, int axis1, int axis2) {
  return operation("swapaxes", [&] {
    std::vector<int> order = every_axis(array.ndim());
    std::swap(order[axis_from(axis1, array.ndim())], order[axis_from(axis2, array.ndim())]);
    return with_axes(array, order);
  });
}

Array moveaxis(const Array& array, const Axes& source, const Axes& destination) {
  return operation("moveaxis", [&] {
    const std::vector<int> from = axes_from(source, array.ndim());
    const std::vector<int> to = axes_from(destination, array.ndim());
    if (from.size() != to.size()) {
      fail(Error::Kind::value, {}, "{} axes cannot move to {} places", from.size(), to.size());
    }
    std::vector<int> order(array.ndim(), new_axis);
    for (std::size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
    for (const int axis : every_axis(array.ndim())) {
      if (std::ranges::count(from, axis) == 0) *std::ranges::find(order, new_axis) = axis;
    }
    return with_axes(array, order);
  });
}

Array squeeze(const Array& array, const Axes& axis) {
  return operation("squeeze", [&] {
    if (is_scalar(array) && !is_weak(array)) return array;
    std::vector<int> kept = every_axis(array.ndim());
    for (const int candidate : axes_from(axis, array.ndim())) {
      const Expr size = shape_of(array)[candidate];
      const Expr is_one = ir::equal(size, 1);
      if (axis.listed) {
        check(is_one, Error::Kind::value, "axis {} has length {}, not 1", {candidate, size});
      }
      if (axis.listed || known(ir::select(is_one, 1, 0), "which axes have length 1") == 1) {
        std::erase(kept, candidate);
      }
    }
    return with_axes(array, kept);
  });
}

Array expand_dims(const Array& array, const Axes& axis) {
  return operation("expand_dims", [&] {
    if (!axis.listed) fail(Error::Kind::type, {}, "it needs an axis");
    std::vector<int> added = axes_from(axis, array.ndim() + static_cast<int>(axis.listed->size()));
    std::ranges::sort(added);
    std::vector<int> order = every_axis(array.ndim());
    for (const int position : added) order.insert(order.begin() + position, new_axis);
    return with_axes(array, order);
  });
}

Array atleast_1d(const Array& array) { return array.ndim() >= 1 ? array : expand_dims(array, 0); }

Array atleast_2d(const Array& array) {
  return array.ndim() >= 2 ? array : expand_dims(atleast_1d(array), 0);
}

Array atleast_3d(const Array& array) {
  return array.ndim() >= 3 ? array : expand_dims(atleast_2d(array), 2);
}

Array flip(const Array& array, const Axes& axis) {
  return operation("flip", [&] {
    std::vector<Index> indices(array.ndim(), Slice());
    for (const int flipped : axes_from(axis, array.ndim())) indices[flipped] = Slice({}, {}, -1);
    return get(asarray(array), indices);
  });
}

Array fliplr(const Array& array) {
  return operation("fliplr", [&] {
    require_ndim(array, "the array", 2);
    return flip(array, 1);
  });
}

Array flipud(const Array& array) {
  return operation("flipud", [&] {
    require_ndim(array, "the array", 1);
    return flip(array, 0);
  });
}

Array rot90(const Array& array, int k, int axis1, int axis2) {
  return operation("rot90", [&] {
    require_ndim(array, "the array", 2);
    Array half_turn = flip(array, {axis1, axis2});
    switch ((k % 4 + 4) % 4) {
      case 0: return with_axes(array, every_axis(array.ndim()));
      case 1: return swapaxes(flip(array, axis2), axis1, axis2);
      case 2: return half_turn;
      default: return swapaxes(flip(array, axis1), axis1, axis2);
    }
  });
}

Array diagonal(const Array& array, const Array& offset, int axis1, int axis2) {
  return operation("diagonal", [&] {
    require_ndim(array, "the array", 2);
    const std::vector<int> axes = axes_from({axis1, axis2}, array.ndim());
    return read_only(diagonal_of(array, index_of(offset), axes[0], axes[1]));
  });
}

Array diag(const Array& array, const Array& k) {
  return operation("diag", [&] {
    require_ndim(array, "the array", 1, 2);
    if (array.ndim() == 2) return diagonal(array, k);
    const Expr offset = index_of(k);
    const Expr length = shape_of(array)[0];
    const Expr right = positive_part(offset);
    const Expr down = positive_part(-offset);
    const Array size = integer(length + right + down);
    Array result = zeros({size, size}, array.dtype());
    const auto on_diagonal = [&](const Place& place) {
      return Place{place[0] + down, place[0] + right};
    };
    assign(view(result, {length}, on_diagonal), array);
    return result;
  });
}

void fill_diagonal(const Array& array, const Array& value) {
  perform("fill_diagonal", [&] {
    require_ndim(array, "the array", 2);
    const Shape shape = shape_of(array);
    if (shape.size() > 2) {
      check_same_shape(shape, Shape(shape.size(), shape[0]), "the array has shape {}, not {}");
    }
    const Expr length = lesser(shape[0], shape[1]);
    const Array target =
        view(array, {length}, [&](const Place& place) { return Place(shape.size(), place[0]); });
    if (value.ndim() == 0) return assign(target, value);
    // The values are repeated as often as it takes.
    const Array values = ravel(value);
    const Expr count = shape_of(values)[0];
    const bool enough = holds(ir::at_most(length, count));
    only_if(ir::less(0, count), [&] {
      store(target, [&](const Place& place) {
        const Expr index = enough ? place[0] : ir::floor_mod(place[0], count);
        return convert(element(values, {index}), array.dtype());
      });
    });
  });
}

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays) {
  std::vector<Array> result;
  perform("broadcast_arrays", [&] {
    const Shape shape = common_shape(arrays);
    for (const Array& array : arrays) {
      const bool fits = holds(same_shape(shape_of(array), shape));
      result.push_back(fits ? asarray(array) : broadcast_to(array, sizes_of(shape)));
    }
  });
  return result;
}

std::vector<Array> split_at(const Array& array, const std::vector<Array>& indices, int axis) {
  std::vector<Array> parts;
  perform("split", [&] {
    std::vector<Index> part(axis_from(axis, array.ndim()) + 1, Slice());
    for (std::size_t i = 0; i <= indices.size(); ++i) {
      part.back() = Slice(i > 0 ? Slice::Bound(indices[i - 1]) : std::nullopt,
                          i < indices.size() ? Slice::Bound(indices[i]) : std::nullopt);
      parts.push_back(get(array, part));
    }
  });
  return parts;
}

std::vector<Array> array_split(const Array& array, int sections, int axis) {
  std::vector<Array> parts;
  perform("array_split", [&] {
    if (sections <= 0) fail(Error::Kind::value, {}, "the number of sections must be positive");
    const int along = axis_from(axis, array.ndim());
    const Expr size = shape_of(array)[along];
    const Expr length = ir::floor_div(size, sections);
    const Expr spare = ir::floor_mod(size, sections);
    const bool even = holds(ir::equal(spare, 0));
    for (int i = 0; i < sections; ++i) {
      parts.push_back(even ? stretch(array, along, length * i, length)
                           : stretch(array, along, length * i + ir::min(spare, i),
                                     ir::floor_div(size + (sections - 1 - i), sections)));
    }
  });
  return parts;
}

std::vector<Array> split(const Array& array, int sections, int axis) {
  std::vector<Array> parts;
  perform("split", [&] {
    const Expr size = shape_of(array)[axis_from(axis, array.ndim())];
    check(ir::equal(ir::floor_mod(size, sections), 0), Error::Kind::value,
          "an axis of {} does not divide into {} equal parts", {size, sections});
    parts = array_split(array, sections, axis);
  });
  return parts;
}

Array ravel(const Array& array, Order order) {
  return operation("ravel", [&] {
    const Array arranged = order == Order::c      ? array
                           : order == Order::keep ? transpose(array, Axes(memory_order(array)))
                                                  : transpose(array);
    return reshape(asarray(arranged, {}, Order::c), {integer(element_count(shape_of(array)))});
  });
}

Array flatten(const Array& array, Order order) {
  return operation("flatten", [&] { return ravel(copy(array, order), order); });
}

}  // namespace outboard
