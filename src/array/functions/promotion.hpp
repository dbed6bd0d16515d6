#pragma once

#include <cstdint>
#include <optional>

#include "array/build.hpp"

// NumPy 2's rules for types, of which `promote_types` and `result_type` are the public part.

namespace outboard::array {

/// In the order in which one can be cast to the next under NumPy's rule "same_kind".
enum class TypeKind : std::uint8_t { boolean, unsigned_integer, signed_integer, real, complex };

TypeKind kind_of(DType dtype);
/// Not booleans.
bool is_integer(DType dtype);
bool is_inexact(DType dtype);
/// The type of a complex type's parts. Any other is its own.
DType real_type(DType dtype);
/// The complex type that holds the type's values.
DType complex_type(DType dtype);
/// float64 for integers and booleans.
DType inexact_type(DType dtype);
/// What sums and products are made in: small integers and booleans widen.
DType sum_type(DType dtype);

/// Raises a `type` error unless NumPy's rule "same_kind" allows the conversion.
void require_same_kind(DType from, DType to);
/// The same, for an operand that may be weak.
void require_same_kind(const Array& from, DType to);

/// Whether the type holds an i64.
ir::Expr fits(const ir::Expr& value, DType dtype);
/// Raises `overflow` if the value is a Python integer that an integer type cannot hold.
void check_fits(const Array& value, DType dtype);

/// A number in the type that NumPy gives it when it makes an array of it.
Array strong(const Array& array);
/// Converts only if the type differs. A number stays a number.
Array as_type(const Array& array, DType dtype);

}  // namespace outboard::array
