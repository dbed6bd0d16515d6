#include "array/functions/promotion.hpp"

#include <algorithm>

#include "array/facts.hpp"
#include "array/functions/mapping.hpp"
#include "ir/build.hpp"
#include "outboard/array/elementwise.hpp"
#include "support/error.hpp"

namespace outboard {
namespace array {
namespace {

int part_bytes(DType dtype) { return ir::info(type_of(dtype)).bytes; }

bool casts_safely(DType from, DType to) {
  if (kind_of(from) > kind_of(to)) return false;
  if (from == DType::boolean) return true;
  if (kind_of(from) == kind_of(to) || is_inexact(from)) return part_bytes(from) <= part_bytes(to);
  return part_bytes(from) < part_bytes(to) || (is_inexact(to) && part_bytes(to) == 8);
}

/// Python has one kind of integer.
TypeKind python_kind(DType dtype) {
  return is_integer(dtype) ? TypeKind::signed_integer : kind_of(dtype);
}

}  // namespace

TypeKind kind_of(DType dtype) {
  const ir::Type type = type_of(dtype);
  if (is_complex(dtype)) return TypeKind::complex;
  if (ir::is_real(type)) return TypeKind::real;
  if (ir::is_signed(type)) return TypeKind::signed_integer;
  return ir::is_unsigned(type) ? TypeKind::unsigned_integer : TypeKind::boolean;
}

bool is_integer(DType dtype) { return ir::is_integer(type_of(dtype)); }
bool is_inexact(DType dtype) { return ir::is_real(type_of(dtype)); }

DType real_type(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

DType complex_type(DType dtype) { return promote_types(dtype, DType::complex64); }
DType inexact_type(DType dtype) { return is_inexact(dtype) ? dtype : DType::float64; }

DType sum_type(DType dtype) {
  if (is_inexact(dtype)) return dtype;
  return kind_of(dtype) == TypeKind::unsigned_integer ? DType::uint64 : DType::int64;
}

void require_same_kind(DType from, DType to) {
  if (kind_of(from) <= kind_of(to)) return;
  fail(Error::Kind::type, {}, "cannot cast {} to {} under the rule 'same_kind'. Use astype.",
       name_of(from), name_of(to));
}

void require_same_kind(const Array& from, DType to) {
  if (is_weak(from) && is_integer(from.dtype()) && is_integer(to)) return;
  require_same_kind(from.dtype(), to);
}

ir::Expr fits(const ir::Expr& value, DType dtype) {
  const bool is_signed = kind_of(dtype) == TypeKind::signed_integer;
  const int bits = 8 * part_bytes(dtype);
  if (bits == 64) return is_signed ? ir::boolean(true) : ir::at_most(0, value);
  const std::int64_t end = std::int64_t{1} << (is_signed ? bits - 1 : bits);
  return ir::at_most(is_signed ? -end : 0, value) && ir::less(value, end);
}

void check_fits(const Array& value, DType dtype) {
  if (!is_weak(value) || value.dtype() != DType::int64 || !is_integer(dtype)) return;
  const ir::Expr number = number_of(value).real;
  check(fits(number, dtype), Error::Kind::overflow,
        fmt::format("the integer {{}} is out of bounds for {}", name_of(dtype)), {number});
}

Array strong(const Array& array) {
  return is_weak(array) ? scalar(number_of(array), array.dtype()) : array;
}

Array as_type(const Array& array, DType dtype) {
  check_fits(array, dtype);
  if (array.dtype() == dtype) return strong(array);
  return map_elements(array, dtype, [&](const Number& x) { return convert(x, dtype); });
}

}  // namespace array

DType promote_types(DType a, DType b) {
  using enum DType;
  for (const DType dtype : {boolean, int8, uint8, int16, uint16, int32, uint32, int64, uint64,
                            float32, float64, complex64}) {
    if (array::casts_safely(a, dtype) && array::casts_safely(b, dtype)) return dtype;
  }
  return complex128;
}

DType result_type(const std::vector<Array>& operands) {
  using namespace array;
  if (operands.empty()) fail(Error::Kind::value, {}, "at least one array is needed");
  // The inexact types come first, since int16 and uint16 together would outgrow float32.
  std::vector<DType> firm;
  DType weak = DType::boolean;
  for (const Array& operand : operands) {
    if (is_weak(operand)) {
      weak = promote_types(weak, operand.dtype());
    } else {
      firm.insert(is_inexact(operand.dtype()) ? firm.begin() : firm.end(), operand.dtype());
    }
  }
  DType common = DType::boolean;
  for (const DType dtype : firm) common = promote_types(common, dtype);
  if (python_kind(weak) <= python_kind(common)) return common;
  return is_inexact(common) ? complex_type(common) : weak;
}

}  // namespace outboard
