#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <type_traits>

#include "ir/type.hpp"

// Turns a function of C++ numbers into the `evaluate` of a row of the operator table.

namespace outboard::ir::evaluation {

using Values = std::span<const Value>;
/// Holds every value of every integer type, and any sum of two.
__extension__ using Wide = __int128;

inline Wide widen(const Value& value) {
  return value.type == Type::u64 ? Wide{static_cast<std::uint64_t>(value.integer)} : value.integer;
}

inline Wide largest(Type type) {
  return (Wide{1} << (8 * info(type).bytes - (is_signed(type) ? 1 : 0))) - 1;
}

inline Wide least(Type type) { return is_signed(type) ? -largest(type) - 1 : 0; }

/// Applies `function` to the operands as values of the C++ type `T`.
template <class T, class Function>
Value apply_as(const Function& function, Values values, Type result) {
  const auto get = [&](std::size_t i) {
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(values[i].real);
    } else {
      return static_cast<T>(widen(values[i]));
    }
  };
  const auto outcome = [&] {
    if constexpr (std::is_invocable_v<Function, T>) {
      return function(get(0));
    } else if constexpr (std::is_invocable_v<Function, T, T>) {
      return function(get(0), get(1));
    } else {
      return function(get(0), get(1), get(2));
    }
  }();
  return is_real(result) ? Value::of_real(static_cast<double>(outcome), result)
                         : Value::of_integer(static_cast<std::int64_t>(outcome), result);
}

template <auto function>
std::optional<Value> on_reals(Values values, Type result) {
  return values[0].type == Type::f32 ? apply_as<float>(function, values, result)
                                     : apply_as<double>(function, values, result);
}

template <auto function>
std::optional<Value> on_integers(Values values, Type result) {
  return apply_as<Wide>(function, values, result);
}

/// For an operator whose low bits depend only on the low bits of its operands.
template <auto function>
std::optional<Value> on_bits(Values values, Type result) {
  return apply_as<std::uint64_t>(function, values, result);
}

template <auto function>
std::optional<Value> on_numbers(Values values, Type result) {
  return is_real(values[0].type) ? on_reals<function>(values, result)
                                 : on_integers<function>(values, result);
}

inline std::optional<Value> multiply(Values values, Type result) {
  constexpr auto times = [](auto a, auto b) { return a * b; };
  return is_real(result) ? on_reals<times>(values, result) : on_bits<times>(values, result);
}

inline std::optional<Value> convert(Values values, Type result) {
  const Value& from = values[0];
  if (result == Type::boolean) return Value::of_bool(from.integer != 0 || from.real != 0);
  if (!is_real(from.type)) {
    if (result == Type::f32) return Value::of_real(static_cast<float>(widen(from)), result);
    if (result == Type::f64) return Value::of_real(static_cast<double>(widen(from)), result);
    return Value::of_integer(from.integer, result);
  }
  if (is_real(result)) return Value::of_real(from.real, result);
  if (!(std::abs(from.real) < 1e30)) return std::nullopt;
  const auto whole = static_cast<Wide>(from.real);
  if (whole < least(result) || whole > largest(result)) return std::nullopt;
  return Value::of_integer(static_cast<std::int64_t>(whole), result);
}

inline std::optional<Value> choose(Values values, Type /*result*/) {
  return values[values[0].integer != 0 ? 1 : 2];
}

template <class T>
bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

// As in NumPy, a NaN wins in `min` and `max`, an integer divided by zero is zero, and a count that
// is negative or too large shifts every bit out.
constexpr auto lesser = [](auto a, auto b) { return a < b || is_nan(a) ? a : b; };
constexpr auto greater = [](auto a, auto b) { return a > b || is_nan(a) ? a : b; };
constexpr auto magnitude = [](auto a) { return a <= 0 ? 0 - a : a; };
constexpr auto signum = [](auto a) { return a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a; };
constexpr auto quotient = [](Wide a, Wide b) { return b == 0 ? 0 : a / b; };
constexpr auto remainder = [](Wide a, Wide b) { return b == 0 ? 0 : a % b; };
constexpr auto floor_remainder = [](Wide a, Wide b) { return b == 0 ? 0 : (a % b + b) % b; };
constexpr auto floor_quotient = [](Wide a, Wide b) {
  return quotient(a - floor_remainder(a, b), b);
};
constexpr auto shifted_left = [](std::uint64_t a, std::uint64_t b) { return b < 64 ? a << b : 0; };
constexpr auto shifted_right = [](Wide a, Wide b) { return a >> (b >= 0 && b < 64 ? b : 64); };
constexpr auto power = [](Wide base, Wide exponent) {
  std::uint64_t product = 1;
  for (auto square = static_cast<std::uint64_t>(base); exponent > 0; exponent >>= 1) {
    if ((exponent & 1) != 0) product *= square;
    square *= square;
  }
  return product;
};

}  // namespace outboard::ir::evaluation
