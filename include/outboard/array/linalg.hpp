#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "outboard/array/array.hpp"

// NumPy's products, sorts and linear algebra. Each returns a new array.

namespace outboard {

/// Python's `a @ b`.
Array matmul(const Array& a, const Array& b);
Array dot(const Array& a, const Array& b);
Array vdot(const Array& a, const Array& b);
Array inner(const Array& a, const Array& b);
Array outer(const Array& a, const Array& b);
/// Sums over the last `axes` of `a` and the first of `b`.
Array tensordot(const Array& a, const Array& b, int axes = 2);
Array tensordot(const Array& a, const Array& b, const std::vector<int>& a_axes,
                const std::vector<int>& b_axes);
Array kron(const Array& a, const Array& b);
/// With one operand and no sum, the result is a view, as in NumPy.
Array einsum(std::string_view subscripts, const std::vector<Array>& operands);

// Sorts are stable, and put NaN last. Without an axis they take the flattened array.

Array sort(const Array& array, std::optional<int> axis = -1);
Array argsort(const Array& array, std::optional<int> axis = -1);
/// Without `axis`, over all axes.
Array median(const Array& array, const std::optional<std::vector<int>>& axis = {},
             bool keepdims = false);

namespace linalg {

/// The default, a number, "fro" or "nuc".
using Order = std::variant<std::monostate, double, std::string>;

Array norm(const Array& array, const Order& ord = {},
           const std::optional<std::vector<int>>& axis = {}, bool keepdims = false);

// These take a matrix, or a stack of them. One that is singular, or for `cholesky` not positive
// definite, raises a `linear_algebra` error.

Array solve(const Array& a, const Array& b);
Array inv(const Array& a);
Array cholesky(const Array& a, bool upper = false);

Array det(const Array& a);
Array matrix_power(const Array& a, const Array& n);

}  // namespace linalg
}  // namespace outboard
