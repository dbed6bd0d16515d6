#pragma once

#include <vector>

#include "array/build.hpp"

namespace outboard::array {

/// Calls a library routine for every matrix of arrays that have the same axes but for their last
/// two. Those that it writes must be views of what `allocate` has just made.
void call_library(ir::Routine routine, const std::vector<Array>& operands,
                  const std::vector<ir::Expr>& options = {});

/// A view in which the rows run along an axis, with at least two axes.
Array rows_along(const Array& array, int axis);

}  // namespace outboard::array
