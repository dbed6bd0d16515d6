#include <algorithm>

#include "array/functions/promotion.hpp"
#include "array/functions/ufunc_table.hpp"
#include "outboard/array/elementwise.hpp"
#include "support/error.hpp"

namespace outboard::array {
namespace {

bool contains(Domain domain, DType dtype) {
  switch (domain) {
    case Domain::any: return true;
    case Domain::numbers:
    case Domain::signable: return dtype != DType::boolean;
    case Domain::non_complex: return !is_complex(dtype);
    case Domain::real_numbers: return dtype != DType::boolean && !is_complex(dtype);
    case Domain::bits: return !is_inexact(dtype);
    case Domain::integers: return is_integer(dtype);
    case Domain::reals: return kind_of(dtype) == TypeKind::real;
    case Domain::inexact:
    case Domain::quotient: return is_inexact(dtype);
    case Domain::double_precision: return real_type(dtype) == DType::float64;
    case Domain::truths: break;
  }
  return dtype == DType::boolean;
}

[[noreturn]] void refuse(DType dtype) {
  fail(Error::Kind::type, {}, "it is not defined for {}{}", name_of(dtype),
       dtype == DType::boolean ? ". Use a logical operator, or convert with astype." : "");
}

}  // namespace

Number UfuncRow::compute(Numbers operands, DType dtype) const {
  const Number first = convert(operands[0], dtype);
  if (const auto* unary = std::get_if<Unary>(&formula)) return (*unary)(first);
  return std::get<Binary>(formula)(first, convert(operands[1], dtype));
}

DType UfuncRow::result_of(DType dtype) const {
  if (gives == Gives::boolean) return DType::boolean;
  return gives == Gives::real_part ? real_type(dtype) : dtype;
}

DType UfuncRow::working_type(DType dtype) const {
  if (contains(domain, dtype)) return dtype;
  if (domain == Domain::truths) return DType::boolean;
  if (domain == Domain::quotient || domain == Domain::double_precision) {
    return promote_types(dtype, DType::float64);
  }
  if (is_inexact(dtype) || domain == Domain::signable) refuse(dtype);
  if (contains(domain, DType::int8)) return DType::int8;
  if (ir::info(type_of(dtype)).bytes == 1) {
    fail(Error::Kind::unsupported, {},
         "NumPy would compute this of {} in float16, which is not supported. Convert the operand "
         "first, with astype(float32).",
         name_of(dtype));
  }
  return promote_types(dtype, DType::float32);
}

DType UfuncRow::working_type(const std::vector<Array>& operands,
                             std::optional<DType> wanted) const {
  DType common = result_type(operands);
  if (wanted && gives != Gives::boolean) {
    const bool keeps_complex = gives == Gives::real_part && is_complex(common);
    const DType dtype = keeps_complex ? complex_type(*wanted) : *wanted;
    if (!contains(domain, dtype) || result_of(dtype) != *wanted) refuse(*wanted);
    for (const Array& operand : operands) require_same_kind(operand, dtype);
    return dtype;
  }
  if (wanted && wanted != DType::boolean) refuse(*wanted);
  // Each operand becomes a real by itself, so int16 with uint16 needs only float32.
  if (domain == Domain::reals && is_integer(common) && operands.size() == 2 &&
      std::ranges::none_of(operands, is_weak)) {
    common = std::ranges::max(operands[0].dtype(), operands[1].dtype(), {},
                              [](DType dtype) { return ir::info(type_of(dtype)).bytes; });
  }
  return working_type(common);
}

std::optional<ir::OpCode> UfuncRow::accumulation(DType dtype) const {
  using enum ir::OpCode;
  const auto code = folding ? folding->code : std::nullopt;
  if (!code) return std::nullopt;
  if (is_complex(dtype)) return code == add ? code : std::nullopt;
  if (dtype != DType::boolean) return code;
  switch (*code) {
    case add:
    case max:
    case bit_or: return logical_or;
    case mul:
    case min:
    case bit_and: return logical_and;
    case bit_xor: return std::nullopt;
    default: return code;
  }
}

}  // namespace outboard::array
