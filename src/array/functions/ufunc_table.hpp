#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "array/functions/mapping.hpp"

namespace outboard::array {

/// The types that a ufunc computes in, and what becomes of operands of another.
enum class Domain : std::uint8_t {
  any,
  numbers,           ///< Booleans become int8.
  signable,          ///< Booleans are refused.
  non_complex,       ///< Booleans too.
  real_numbers,      ///< Integers and reals. Booleans become int8.
  bits,              ///< Integers and booleans.
  integers,          ///< Booleans become int8.
  reals,             ///< Integers become the smallest real that holds them.
  inexact,           ///< Reals and complex numbers. Integers become the same.
  quotient,          ///< Reals and complex numbers. Integers become float64.
  double_precision,  ///< float64 and complex128.
  truths,            ///< Everything becomes a boolean.
};

/// The type of the result.
enum class Gives : std::uint8_t { same, boolean, real_part };

/// How a ufunc reduces, if the order of the elements does not matter.
struct Folding {
  std::optional<ir::OpCode> code{};  ///< One that does the same, on integers and reals.
  std::optional<double> identity{};
};

/// All that is known of one ufunc.
struct UfuncRow {
  using Unary = Number (*)(const Number&);
  using Binary = Number (*)(const Number&, const Number&);

  std::string_view name;
  Domain domain;
  std::variant<Unary, Binary> formula;
  Gives gives = Gives::same;
  std::optional<Folding> folding{};

  [[nodiscard]] int nin() const { return static_cast<int>(formula.index()) + 1; }
  [[nodiscard]] bool compares() const {
    return nin() == 2 && gives == Gives::boolean && domain == Domain::any;
  }
  /// Converts the operands to the type, and applies the formula.
  [[nodiscard]] Number compute(Numbers operands, DType dtype) const;
  [[nodiscard]] DType result_of(DType dtype) const;
  /// The type that it computes in. `wanted` is the result's, where the user names one.
  [[nodiscard]] DType working_type(const std::vector<Array>& operands,
                                   std::optional<DType> wanted = {}) const;
  /// The same for operands of one type.
  [[nodiscard]] DType working_type(DType dtype) const;
  /// The operator that reduces or accumulates each part of elements of the type, if any does.
  [[nodiscard]] std::optional<ir::OpCode> accumulation(DType dtype) const;
};

/// Raises `unsupported` if there is none.
const UfuncRow& find_ufunc(std::string_view name);
std::vector<std::string_view> ufunc_names();

}  // namespace outboard::array
