#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "array/build.hpp"

// What the current trace knows of integers. A compiled function is traced for the arguments of one
// call. A question that depends only on its sizes and integers is answered from those, and the
// answer becomes a guard: later calls that would answer otherwise get code of their own.

namespace outboard::array {

/// Whether the condition is sure to hold here, in every iteration of the loops around.
bool holds(const ir::Expr& condition);

/// Whether an index is sure to lie within `-limit` and `limit`, with no overflow on the way.
bool stays_within(const ir::Expr& index, double limit);

/// The index in a form that is the same for equal sums.
ir::Expr simplify(const ir::Expr& index);

/// An index that may read memory, evaluated now, for use as a size or a bound. Outside `jit` that
/// runs what was put off and gives a constant, and earlier expressions become invalid.
ir::Expr settle(const ir::Expr& index);

/// The value of an integer that the program's structure depends on, such as an axis. Raises
/// `unsupported`, naming `what`, if it is known only when the program runs.
std::int64_t known(const ir::Expr& index, std::string_view what);

/// Raises unless the condition holds, at this point of the run. It may read memory. Each "{}"
/// stands for the next of the values. Nothing is left of a check that `holds`.
void check(const ir::Expr& condition, Error::Kind kind, const std::string& message,
           const std::vector<ir::Expr>& values = {});

/// Such as "({}, {})", with the sizes added to `values`.
std::string shape_pattern(const Shape& shape, std::vector<ir::Expr>& values);

/// Adds a statement, such as a call, to the trace.
void emit(const ir::Stmt& stmt);

}  // namespace outboard::array
