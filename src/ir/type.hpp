#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace outboard::ir {

enum class Type : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64 };

struct TypeInfo {
  Type type;
  std::string_view name;
  std::string_view c_name;
  int bytes;
};

inline constexpr std::array<TypeInfo, 11> type_table{{
    {Type::boolean, "bool", "_Bool", 1},
    {Type::i8, "i8", "int8_t", 1},
    {Type::i16, "i16", "int16_t", 2},
    {Type::i32, "i32", "int32_t", 4},
    {Type::i64, "i64", "int64_t", 8},
    {Type::u8, "u8", "uint8_t", 1},
    {Type::u16, "u16", "uint16_t", 2},
    {Type::u32, "u32", "uint32_t", 4},
    {Type::u64, "u64", "uint64_t", 8},
    {Type::f32, "f32", "float", 4},
    {Type::f64, "f64", "double", 8},
}};

constexpr const TypeInfo& info(Type type) { return type_table[static_cast<std::size_t>(type)]; }
constexpr bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }
/// These three are false of reals and booleans.
constexpr bool is_signed(Type type) { return type >= Type::i8 && type <= Type::i64; }
constexpr bool is_unsigned(Type type) { return type >= Type::u8 && type <= Type::u64; }
constexpr bool is_integer(Type type) { return is_signed(type) || is_unsigned(type); }

/// A scalar at run time. Reals use `real`, already rounded to their type; the rest use `integer`,
/// where a u64 keeps its bits.
struct Value {
  Type type = Type::i64;
  std::int64_t integer = 0;
  double real = 0;

  /// Wraps around if the type cannot hold the value.
  static constexpr Value of_integer(std::int64_t value, Type type = Type::i64) {
    if (type == Type::boolean) return {.type = type, .integer = value != 0 ? 1 : 0};
    const int spare = 64 - 8 * info(type).bytes;
    const std::uint64_t high = static_cast<std::uint64_t>(value) << spare;
    return {.type = type,
            .integer = is_signed(type) ? static_cast<std::int64_t>(high) >> spare
                                       : static_cast<std::int64_t>(high >> spare)};
  }
  static constexpr Value of_real(double value, Type type) {
    return {.type = type, .real = type == Type::f32 ? static_cast<float>(value) : value};
  }
  static constexpr Value of_bool(bool value) { return of_integer(value ? 1 : 0, Type::boolean); }
};

/// Calls `use` with a zero of the C++ type that holds `type` in memory.
template <class Use>
constexpr decltype(auto) with_element(Type type, const Use& use) {
  switch (type) {
    case Type::boolean: return use(bool{});
    case Type::i8: return use(std::int8_t{});
    case Type::i16: return use(std::int16_t{});
    case Type::i32: return use(std::int32_t{});
    case Type::i64: return use(std::int64_t{});
    case Type::u8: return use(std::uint8_t{});
    case Type::u16: return use(std::uint16_t{});
    case Type::u32: return use(std::uint32_t{});
    case Type::u64: return use(std::uint64_t{});
    case Type::f32: return use(float{});
    case Type::f64: break;
  }
  return use(double{});
}

}  // namespace outboard::ir
