#pragma once

#include <cstdint>

#include "ir/type.hpp"
#include "runtime/library/matrix.hpp"

// Stable sorts of each row of a matrix, with NaN last. Elements are of the given type, and the
// matrices' strides count bytes.

namespace outboard::library {

void sort_rows(ir::Type type, const Matrix<std::byte>& from, const Matrix<std::byte>& to);

/// Gives the columns that the sorted elements came from.
void argsort_rows(ir::Type type, const Matrix<std::byte>& from, const Matrix<std::int64_t>& to);

/// For each element, for `threads_for`.
inline constexpr double sorting_work = 400;

}  // namespace outboard::library
