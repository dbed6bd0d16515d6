#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace outboard::ir {

enum class Type : std::uint8_t { boolean, i32, i64, f32, f64 };

struct TypeInfo {
  Type type;
  std::string_view name;
  std::string_view c_name;
  int bytes;
};

inline constexpr std::array<TypeInfo, 5> type_table{{
    {Type::boolean, "bool", "_Bool", 1},
    {Type::i32, "i32", "int32_t", 4},
    {Type::i64, "i64", "int64_t", 8},
    {Type::f32, "f32", "float", 4},
    {Type::f64, "f64", "double", 8},
}};

constexpr const TypeInfo& info(Type type) { return type_table[static_cast<std::size_t>(type)]; }
constexpr bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_integer(Type type) { return type == Type::i32 || type == Type::i64; }

/// A scalar at run time. Reals use `real`, already rounded to their type; the rest use `integer`.
struct Value {
  Type type = Type::i64;
  std::int64_t integer = 0;
  double real = 0;

  static constexpr Value of_integer(std::int64_t value, Type type = Type::i64) {
    return {.type = type, .integer = value};
  }
  static constexpr Value of_real(double value, Type type) {
    return {.type = type, .real = type == Type::f32 ? static_cast<float>(value) : value};
  }
  static constexpr Value of_bool(bool value) { return of_integer(value ? 1 : 0, Type::boolean); }
};

}  // namespace outboard::ir
