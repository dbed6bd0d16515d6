#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "outboard/array/array.hpp"
#include "outboard/array/elementwise.hpp"
#include "outboard/array/making.hpp"

// NumPy's functions that rearrange elements. Names, arguments and results are NumPy 2's.

namespace outboard {

// Views.

Array transpose(const Array& array, const Axes& axes = {});
Array swapaxes(const Array& array, int axis1, int axis2);
Array moveaxis(const Array& array, const Axes& source, const Axes& destination);
Array squeeze(const Array& array, const Axes& axis = {});
Array expand_dims(const Array& array, const Axes& axis);
Array atleast_1d(const Array& array);
Array atleast_2d(const Array& array);
Array atleast_3d(const Array& array);
Array flip(const Array& array, const Axes& axis = {});
Array fliplr(const Array& array);
Array flipud(const Array& array);
Array rot90(const Array& array, int k = 1, int axis1 = 0, int axis2 = 1);
Array diagonal(const Array& array, const Array& offset = 0, int axis1 = 0, int axis2 = 1);
std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);
/// Into parts of equal length.
std::vector<Array> split(const Array& array, int sections, int axis = 0);
/// Into parts of nearly equal length.
std::vector<Array> array_split(const Array& array, int sections, int axis = 0);
/// NumPy's `split` with a list of indices.
std::vector<Array> split_at(const Array& array, const std::vector<Array>& indices, int axis = 0);

/// A view if the array is contiguous in that order.
Array ravel(const Array& array, Order order = Order::c);
/// A view of a matrix's diagonal, or a new matrix with a vector on its diagonal.
Array diag(const Array& array, const Array& k = 0);
void fill_diagonal(const Array& array, const Array& value);

// Copies. Where there is no axis, the arrays are flattened first.

Array flatten(const Array& array, Order order = Order::c);
Array triu(const Array& array, const Array& k = 0);
Array tril(const Array& array, const Array& k = 0);

struct JoinOptions {
  std::optional<int> axis = 0;
  std::optional<DType> dtype{};
  std::optional<Array> out{};
};
Array concatenate(const std::vector<Array>& arrays, const JoinOptions& options = {});
Array stack(const std::vector<Array>& arrays, const JoinOptions& options = {});
Array hstack(const std::vector<Array>& arrays, std::optional<DType> dtype = {});
Array vstack(const std::vector<Array>& arrays, std::optional<DType> dtype = {});
Array dstack(const std::vector<Array>& arrays);
Array column_stack(const std::vector<Array>& arrays);
Array append(const Array& array, const Array& values, std::optional<int> axis = {});

/// One shift, or one for each axis.
Array roll(const Array& array, const std::vector<Array>& shifts, const Axes& axis = {});
Array repeat(const Array& array, const Array& repeats, std::optional<int> axis = {});
/// Without this, axis 0 could also be taken for the empty body of the loop `repeat`.
inline Array repeat(const Array& array, const Array& repeats, int axis) {
  return repeat(array, repeats, std::optional(axis));
}
Array tile(const Array& array, const std::vector<Array>& repeats);

enum class PadMode : std::uint8_t {
  // clang-format off
  constant, edge, wrap, reflect, symmetric, linear_ramp, maximum, minimum, mean, empty,
  // clang-format on
};
/// What goes before and after: one pair for all axes, or one for each.
using Margins = std::vector<std::pair<Array, Array>>;
/// `values` are NumPy's `constant_values` or `end_values`.
Array pad(const Array& array, const Margins& widths, PadMode mode = PadMode::constant,
          const Margins& values = {{0, 0}});

enum class OutOfRange : std::uint8_t { raise, wrap, clip };
Array take(const Array& array, const Array& indices, std::optional<int> axis = {},
           OutOfRange mode = OutOfRange::raise);
Array take_along_axis(const Array& array, const Array& indices, int axis = -1);
std::vector<Array> unravel_index(const Array& indices, const std::vector<Array>& shape);

}  // namespace outboard
