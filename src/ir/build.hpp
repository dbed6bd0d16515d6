#pragma once

#include <cstdint>
#include <vector>

#include "ir/expr.hpp"

// Shorthand for building expressions. Integer and boolean ones are tidied as they are built, so
// that `(x + 1) - 1` is `x`; real ones are left exactly as written.

namespace outboard::ir {

Expr boolean(bool value);
/// An integer, as a constant of any type.
Expr number(std::int64_t value, Type type);

/// `op`, followed by the tidying of integers and booleans.
Expr tidy(OpCode code, std::vector<Expr> operands);

inline Expr operator+(const Expr& a, const Expr& b) { return tidy(OpCode::add, {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return tidy(OpCode::sub, {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return tidy(OpCode::mul, {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return tidy(OpCode::div, {a, b}); }
inline Expr operator-(const Expr& a) { return tidy(OpCode::neg, {a}); }
inline Expr operator&&(const Expr& a, const Expr& b) { return tidy(OpCode::logical_and, {a, b}); }
inline Expr operator||(const Expr& a, const Expr& b) { return tidy(OpCode::logical_or, {a, b}); }
inline Expr operator!(const Expr& a) { return tidy(OpCode::logical_not, {a}); }

inline Expr less(const Expr& a, const Expr& b) { return tidy(OpCode::lt, {a, b}); }
inline Expr at_most(const Expr& a, const Expr& b) { return tidy(OpCode::le, {a, b}); }
inline Expr equal(const Expr& a, const Expr& b) { return tidy(OpCode::eq, {a, b}); }
inline Expr unequal(const Expr& a, const Expr& b) { return tidy(OpCode::ne, {a, b}); }

inline Expr min(const Expr& a, const Expr& b) { return tidy(OpCode::min, {a, b}); }
inline Expr max(const Expr& a, const Expr& b) { return tidy(OpCode::max, {a, b}); }
inline Expr clamp(const Expr& a, const Expr& low, const Expr& high) {
  return max(min(a, high), low);
}
inline Expr floor_div(const Expr& a, const Expr& b) { return tidy(OpCode::floor_div, {a, b}); }
inline Expr floor_mod(const Expr& a, const Expr& b) { return tidy(OpCode::floor_mod, {a, b}); }
/// For a positive `b`.
inline Expr ceil_div(const Expr& a, const Expr& b) { return floor_div(a + b - 1, b); }
inline Expr select(const Expr& condition, const Expr& a, const Expr& b) {
  return tidy(OpCode::select, {condition, a, b});
}

/// `cast`, unless the type is already right.
Expr convert(const Expr& expr, Type type);

/// An index as `base + offset`. The base of a constant is the constant 0.
struct Offset {
  Expr base;
  std::int64_t offset;
};
Offset split_offset(const Expr& index);

}  // namespace outboard::ir
