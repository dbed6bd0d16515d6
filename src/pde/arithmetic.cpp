#include "pde/arithmetic.hpp"

#include <array>
#include <cmath>

#include "ir/ops.hpp"

namespace outboard::pde::detail {

double computed(ir::OpCode code, std::span<const double> operands) {
  using ir::Signature;
  const ir::OpInfo& row = info(code);
  if (row.signature == Signature::conversion) return operands[0];
  if (row.signature == Signature::choice) return operands[operands[0] != 0 ? 1 : 2];
  if (row.signature == Signature::integer) {
    const bool floors = code == ir::OpCode::floor_div || code == ir::OpCode::floor_mod;
    const double ratio = operands[0] / operands[1];
    const double quotient = floors ? std::floor(ratio) : std::trunc(ratio);
    const bool divides = code == ir::OpCode::floor_div || code == ir::OpCode::trunc_div;
    return divides ? quotient : operands[0] - operands[1] * quotient;
  }
  const bool is_logical = row.signature == Signature::logical;
  std::array<ir::Value, 3> values;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    values[i] = is_logical ? ir::Value::of_bool(operands[i] != 0)
                           : ir::Value::of_real(operands[i], ir::Type::f64);
  }
  const bool gives_truth = is_logical || row.signature == Signature::comparison;
  const ir::Value value = *row.evaluate(std::span(values).first(operands.size()),
                                        gives_truth ? ir::Type::boolean : ir::Type::f64);
  return gives_truth ? static_cast<double>(value.integer) : value.real;
}

}  // namespace outboard::pde::detail
