#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/program.hpp"
#include "outboard/array/array.hpp"

// The few steps that every array function is written in. Each adds statements to the current trace,
// so a public function calls them inside `operation`. None fuses anything: every intermediate array
// gets a buffer and a map, and the optimiser removes them.

namespace outboard::array {

using Shape = std::vector<ir::Expr>;
using Place = std::vector<ir::Expr>;

/// One element. A complex one has both parts, of one real type.
struct Number {
  Number(ir::Expr value) : real(std::move(value)) {}
  Number(ir::Expr re, ir::Expr im) : real(std::move(re)), imaginary(std::move(im)) {}

  ir::Expr real;
  std::optional<ir::Expr> imaginary;
};
/// It may only build expressions: `element`, `ir::reduce` and arithmetic.
using Formula = std::function<Number(const Place&)>;

/// Of an element, or of each part of a complex one.
ir::Type type_of(DType dtype);
bool is_complex(DType dtype);
/// NumPy's name, such as "float32".
std::string_view name_of(DType dtype);
/// C's conversion, as `astype` does it. A complex number loses its imaginary part, but to a
/// boolean.
Number convert(const Number& number, DType dtype);

/// Runs one public operation. Outside `jit`, its statements join those that are put off. Errors are
/// led by the name of the outermost operation.
void perform(std::string_view name, const std::function<void()>& action);
Array operation(std::string_view name, const std::function<Array()>& action);

// Numbers. A Python number is weak, and is bool, int64, float64 or complex128.

/// Whatever the number reads from memory is read now.
Array scalar(const Number& number, DType dtype, bool weak = false);
/// A Python integer.
Array integer(const ir::Expr& index);
/// A number, as against an array, even one with no axes.
bool is_scalar(const Array& array);
bool is_weak(const Array& array);
/// The value of a real number that is a constant of the program.
std::optional<ir::Value> constant_of(const Array& array);
/// The value of a number, or of an array with one element, as it is now. It reads no memory.
Number number_of(const Array& array);
/// Python's `operator.index`. Outside `jit` the result is a constant.
ir::Expr index_of(const Array& array);
/// Sizes, which are checked not to be negative.
Shape shape_from(const std::vector<Array>& sizes);
/// Python's `bool`.
ir::Expr truth_of(const Array& array);

// Arrays.

const Shape& shape_of(const Array& array);
ir::Expr element_count(const Shape& shape);
/// The loads of one element, which must be in bounds. They take place where they are used.
Number element(const Array& array, const Place& place);

/// The axes from the slowest in memory to the fastest. Empty means C order.
using AxisOrder = std::vector<int>;
AxisOrder order_of(const Array& array);
/// Whether the elements are sure to lie side by side in that order.
bool is_contiguous(const Array& array, const AxisOrder& order = {});

/// Elements that must be stored before they are read.
Array allocate(const Shape& shape, DType dtype, const AxisOrder& order = {});
/// A new array, or a number if the shape is empty. The formula must give that type.
Array generate(const Shape& shape, DType dtype, const Formula& formula,
               const AxisOrder& order = {});
/// Stores every element, after all have been computed. Raises if the target is read-only.
void store(const Array& target, const Formula& formula);
/// For each place of `over` in C order, stores or accumulates a number somewhere in the target. All
/// are computed first. Complex numbers accumulate only by adding.
void scatter(const Array& target, const Shape& over,
             const std::function<std::pair<Place, Number>(const Place&)>& where_and_what,
             std::optional<ir::OpCode> accumulate = {});
/// The elements of a value that is to be stored in an array of that shape and type.
Formula fitted(const Array& value, const Shape& shape, DType dtype);
/// `target[...] = value`, with broadcasting and conversion.
void assign(const Array& target, const Array& value);

/// A view whose element at a place is the array's at `source(place)`. Addresses must stay evenly
/// spaced along each axis. A number is first copied into an array.
Array view(const Array& array, const Shape& shape,
           const std::function<Place(const Place&)>& source);
/// What `reshape` gives, unless that would be a copy.
std::optional<Array> reshape_view(const Array& array, const std::vector<Array>& shape);
Array read_only(const Array& array);
/// A view of the real or the imaginary parts of a complex array.
Array part_of(const Array& array, bool imaginary);

/// Checks that the shapes fit together.
Shape broadcast_shapes(std::span<const Shape> shapes, Error::Kind kind = Error::Kind::value);
/// The element of an array that broadcasting pairs with a place of a shape that it is known to fit.
/// Call it outside a formula, and the result inside.
Formula broadcast(const Array& array, const Shape& shape);

/// The places of the true elements in C order: one array of int64 for each axis.
std::vector<Array> nonzero(const Array& mask);

/// How a library routine finds an array: `offset` and `strides` count elements of the buffer's
/// type, two to a complex number. Axes of length 1 may have any stride.
struct Operand {
  ir::Symbol buffer;
  ir::Expr offset;
  std::vector<ir::Expr> strides;
};
/// It may be a copy's, unless the array is a view of one that `allocate` has just made.
Operand operand(const Array& array);

/// A loop in the program. Arrays and expressions made in the body cannot be used after it.
void loop(const ir::Expr& begin, const ir::Expr& end,
          const std::function<void(const ir::Expr&)>& body);
/// A branch in the program, with the same limit.
void only_if(const ir::Expr& condition, const std::function<void()>& body);

}  // namespace outboard::array
