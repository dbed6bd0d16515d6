#include "array/functions/mapping.hpp"

#include <utility>

#include "array/facts.hpp"
#include "array/functions/axes.hpp"
#include "ir/build.hpp"
#include "support/error.hpp"

namespace outboard::array {

Shape common_shape(const std::vector<Array>& operands) {
  std::vector<Shape> shapes;
  for (const Array& operand : operands) shapes.push_back(shape_of(operand));
  return broadcast_shapes(shapes);
}

Formula combined(const std::vector<Array>& operands, const Shape& shape, Combination combination) {
  std::vector<Formula> sources;
  for (const Array& operand : operands) sources.push_back(broadcast(operand, shape));
  return [sources = std::move(sources), combination = std::move(combination)](const Place& place) {
    std::vector<Number> numbers;
    for (const Formula& source : sources) numbers.push_back(source(place));
    return combination(numbers);
  };
}

Array map_elements(const std::vector<Array>& operands, DType dtype,
                   const Combination& combination) {
  const Shape shape = common_shape(operands);
  return generate(shape, dtype, combined(operands, shape, combination),
                  common_order(operands, static_cast<int>(shape.size())));
}

Array map_elements(const Array& operand, DType dtype,
                   const std::function<Number(const Number&)>& function) {
  return map_elements(std::vector{operand}, dtype, [&](Numbers x) { return function(x[0]); });
}

ir::Expr for_all(const Shape& shape, const std::function<ir::Expr(const Place&)>& condition) {
  std::vector<ir::Symbol> variables;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    variables.emplace_back("k", ir::Type::i64);
  }
  ir::Expr all = condition(Place(variables.begin(), variables.end()));
  if (all.as_integer() == 1) return all;
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    all = ir::reduce(ir::OpCode::logical_and, {variables[axis], 0, shape[axis]}, all);
  }
  return all;
}

ir::Expr all_elements(const Array& array, const std::function<ir::Expr(const Number&)>& condition) {
  if (array.ndim() == 0) return condition(number_of(array));
  return for_all(shape_of(array),
                 [&](const Place& place) { return condition(element(array, place)); });
}

Array wrapped_indices(const Array& indices, const ir::Expr& size) {
  Array wrapped = map_elements(indices, DType::int64, [&](const Number& x) {
    const ir::Expr index = convert(x, DType::int64).real;
    return ir::select(ir::less(index, 0), index + size, index);
  });
  const auto in_bounds = [&](const Number& x) {
    return ir::at_most(0, x.real) && ir::less(x.real, size);
  };
  check(all_elements(wrapped, in_bounds), Error::Kind::index,
        "an index is out of bounds for an axis of size {}", {size});
  return wrapped;
}

Array generate_array(const Shape& shape, DType dtype, const Formula& formula,
                     const AxisOrder& order) {
  if (!shape.empty()) return generate(shape, dtype, formula, order);
  Array result = allocate(shape, dtype);
  store(result, formula);
  return result;
}

void require_array(const Array& out) {
  if (is_scalar(out)) fail(Error::Kind::type, {}, "the result can go to an array, not to a number");
}

Array deliver(const Array& result, const std::optional<Array>& out) {
  if (!out) return result;
  require_array(*out);
  check_same_shape(shape_of(*out), shape_of(result), "out has shape {}, but the result has {}");
  assign(*out, result);
  return *out;
}

}  // namespace outboard::array
