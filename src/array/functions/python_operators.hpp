#pragma once

#include <vector>

#include "array/functions/ufunc_table.hpp"

namespace outboard::array::python {

/// Python's operator for a ufunc, on weak numbers. The result is weak too.
Array operate(const UfuncRow& row, const std::vector<Array>& operands);

/// Whether a real is below 0. It is plainly false of a sum of squares and its like, so that a loop
/// that takes the root of one needs no check.
ir::Expr is_negative(const ir::Expr& x);

/// The i64 product, after checking that it is not too large.
ir::Expr checked_product(const ir::Expr& a, const ir::Expr& b);

}  // namespace outboard::array::python
