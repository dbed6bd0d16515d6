#include "array/facts.hpp"
#include "array/trace.hpp"
#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "support/error.hpp"
#include "transform/fold_constants.hpp"

namespace outboard::array {

using ir::Expr;
using ir::Type;

namespace {

Expr converted(const Expr& value, Type type) {
  const Expr result = ir::convert(value, type);
  return value.as<ir::Const>() != nullptr ? transform::fold_constants(result, ir::Arithmetic::ieee)
                                          : result;
}

/// Passes recurse over expressions, and loads must be made before memory changes.
Expr fixed(const Expr& value) {
  constexpr int most_depth = 40;
  const auto is_constant = [](const Expr& e) { return e.node().tree_size < 64; };
  const Expr result =
      is_constant(value) ? transform::fold_constants(value, ir::Arithmetic::ieee) : value;
  const bool is_plain = !result.node().reads_memory && result.node().depth < most_depth;
  bool reduces = false;
  if (is_plain)
    for_each_node(result, [&](auto& e) { reduces |= e.template as<ir::Reduce>() != nullptr; });
  return is_plain && !reduces ? result : Trace::current().let(result);
}

}  // namespace

Number convert(const Number& number, DType dtype) {
  const Type type = type_of(dtype);
  const Expr real = converted(number.real, type);
  if (is_complex(dtype))
    return {real, number.imaginary ? converted(*number.imaginary, type) : ir::number(0, type)};
  const bool either = dtype == DType::boolean && number.imaginary;
  return either ? real || converted(*number.imaginary, type) : real;
}

Array scalar(const Number& number, DType dtype, bool weak) {
  require(number.real.type() == type_of(dtype) && number.imaginary.has_value() == is_complex(dtype),
          "a number does not have its stated type");
  Number parts = fixed(number.real);
  if (number.imaginary) parts.imaginary = fixed(*number.imaginary);
  const bool is_constant = parts.real.as<ir::Const>() != nullptr &&
                           parts.imaginary.value_or(0).as<ir::Const>() != nullptr;
  if (is_constant || !Trace::current().is_eager())
    return make({.dtype = dtype, .number = parts, .is_scalar = true, .weak = weak});
  // It has to outlive the statements that are put off.
  const Array cell = allocate({}, dtype);
  store(cell, [&](const Place&) { return parts; });
  Value value = *cell.value();
  value.is_scalar = true;
  value.weak = weak;
  return make(std::move(value));
}

Array integer(const Expr& index) { return scalar(index, DType::int64, true); }

bool is_scalar(const Array& array) { return array.value()->is_scalar; }
bool is_weak(const Array& array) { return array.value()->weak; }

std::optional<ir::Value> constant_of(const Array& array) {
  const std::optional<Number>& number = array.value()->number;
  const auto* value = number && !number->imaginary ? number->real.as<ir::Const>() : nullptr;
  return value != nullptr ? std::optional(value->value) : std::nullopt;
}

Number number_of(const Array& array) {
  const Shape& shape = shape_of(array);
  std::vector<Expr> values;
  if (!shape.empty()) {
    const std::string pattern = shape_pattern(shape, values);
    check(equal(element_count(shape), 1), Error::Kind::type,
          "an array of shape " + pattern + " is not one number.", values);
  }
  Number number = element(array, Place(shape.size(), 0));
  number.real = fixed(number.real);
  if (number.imaginary) number.imaginary = fixed(*number.imaginary);
  return number;
}

Expr index_of(const Array& array) {
  const Type type = type_of(array.dtype());
  if (array.ndim() > 0 || !(is_integer(type) || (type == Type::boolean && is_weak(array)))) {
    fail(Error::Kind::type, {}, "an integer is needed, not {} {}.",
         array.ndim() > 0 ? "an array of" : "a", name_of(array.dtype()));
  }
  return settle(converted(number_of(array).real, Type::i64));
}

Shape shape_from(const std::vector<Array>& sizes) {
  Shape shape;
  for (const Array& size : sizes) {
    shape.push_back(index_of(size));
    check(at_most(0, shape.back()), Error::Kind::value, "a size cannot be negative, but one is {}.",
          {shape.back()});
  }
  return shape;
}

Expr truth_of(const Array& array) {
  if (array.ndim() > 0) {
    const Expr count = element_count(shape_of(array));
    check(equal(count, 1), Error::Kind::value,
          "the truth of an array with {} elements is ambiguous. Use any or all.", {count});
  }
  const Number number = number_of(array);
  if (number.real.type() != Type::i64) return convert(number, DType::boolean).real;
  return unequal(number.real, 0);
}

}  // namespace outboard::array
