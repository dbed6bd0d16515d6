#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "array/build.hpp"

// Formulas of the elements that broadcasting pairs.

namespace outboard::array {

using Numbers = std::span<const Number>;
using Combination = std::function<Number(Numbers)>;

/// Checks that the operands fit together.
Shape common_shape(const std::vector<Array>& operands);
/// For operands that are known to fit the shape.
Formula combined(const std::vector<Array>& operands, const Shape& shape, Combination combination);

/// A new array in the operands' order in memory, or a number if they have no axes.
Array map_elements(const std::vector<Array>& operands, DType dtype, const Combination& combination);
Array map_elements(const Array& operand, DType dtype,
                   const std::function<Number(const Number&)>& function);

/// Whether the condition is true at every place of the shape. It may read memory.
ir::Expr for_all(const Shape& shape, const std::function<ir::Expr(const Place&)>& condition);
ir::Expr all_elements(const Array& array, const std::function<ir::Expr(const Number&)>& condition);

/// Integers as int64 indices into an axis, with negative ones counted from its end. Raises an
/// `index` error if any is out of bounds.
Array wrapped_indices(const Array& indices, const ir::Expr& size);

/// A new array, even if the shape is empty.
Array generate_array(const Shape& shape, DType dtype, const Formula& formula,
                     const AxisOrder& order = {});

/// Raises a `type` error if `out` is a number.
void require_array(const Array& out);
/// The result; or `out`, which must have its shape, after storing the result there.
Array deliver(const Array& result, const std::optional<Array>& out);

}  // namespace outboard::array
