#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/expr.hpp"

namespace outboard::ir {

/// Which operand types an operator takes, and what it gives. Operands never convert implicitly.
enum class Signature : std::uint8_t {
  numeric,     ///< All of one integer or real type, giving that type.
  real,        ///< All of one real type, giving that type.
  integer,     ///< All of one integer type, giving that type.
  comparison,  ///< Two of one integer or real type, giving a boolean. `eq` and `ne` also
               ///< take booleans.
  logical,     ///< Booleans, giving a boolean.
  choice,      ///< A boolean and two of one type, giving that type.
  conversion,  ///< Anything, giving the type that the node states.
};

/// How the C dialect writes an operator on operands `a`, `b` and `c`. A `$` stands for the suffix
/// of the maths library, "f" for f32. Without `infix` or `vector`, vectors go lane by lane.
struct CSpelling {
  std::string_view infix{};  ///< An operator that serves scalars and vectors alike.
  std::string_view real{};
  std::string_view integer{};
  /// May use `SELECT(mask, a, b)`, `LT`, `EQ`, `NE`, `ALL(scalar)`, the unsigned vector type
  /// `BITS`, and `LAST_BIT`, the number of an element's highest.
  std::string_view vector{};
};

/// A row of the operator table: all that the compiler knows of one operator.
struct OpInfo {
  OpCode code;
  std::string_view name;
  int arity;
  Signature signature;
  int cost;  ///< Roughly, in additions.
  /// `result` is the node's type. Integers wrap around. Gives nothing where the value is
  /// unspecified: for a real cast to an integer type that cannot hold it.
  std::optional<Value> (*evaluate)(std::span<const Value> operands, Type result);
  /// The partial derivatives of a real `result` by each operand; null where all are zero.
  std::vector<Expr> (*partials)(std::span<const Expr> operands, const Expr& result);
  CSpelling c;
  std::string_view symbol{};  ///< In printed IR, for operators written between their operands.
  int precedence = 0;
};

std::span<const OpInfo> op_table();
const OpInfo& info(OpCode code);

/// Raises a type `Error` unless the operands fit the operator, which must not be a cast.
Type result_type(OpCode code, std::span<const Expr> operands);

/// Where a reduction with this operator starts, if it can reduce that type.
std::optional<Value> identity(OpCode code, Type type);

}  // namespace outboard::ir
