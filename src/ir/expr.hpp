#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/type.hpp"
#include "support/rational.hpp"

namespace outboard::ir {

/// The identity of a variable or a buffer. Each one made is new; the name is a hint for printing.
class Symbol {
 public:
  Symbol(std::string name, Type type);

  [[nodiscard]] const std::string& name() const { return data_->name; }
  /// For a buffer, the type of its elements.
  [[nodiscard]] Type type() const { return data_->type; }
  /// A new symbol with the same name and type.
  [[nodiscard]] Symbol twin() const { return {name(), type()}; }
  [[nodiscard]] std::size_t hash() const { return std::hash<const void*>()(data_.get()); }

  friend bool operator==(const Symbol&, const Symbol&) = default;

 private:
  struct Data {
    std::string name;
    Type type;
  };
  std::shared_ptr<const Data> data_;
};

/// One for each row of the operator table, in its order.
enum class OpCode : std::uint8_t {
  // clang-format off
  add, sub, mul, div, neg, fma, min, max, abs,
  floor_div, floor_mod, trunc_div, trunc_mod,
  bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right, int_pow,
  floor, ceil, sign, sqrt, exp, log, sin, cos, tan, tanh, pow,
  asin, acos, atan, atan2, sinh, cosh, asinh, acosh, atanh, erf, erfc,
  trunc, rint, exp2, expm1, log2, log10, log1p, cbrt, hypot, copysign, fmod, nextafter,
  gamma, lgamma,
  lt, le, eq, ne, logical_and, logical_or, logical_not, select, cast,
  // clang-format on
};

struct ExprNode;

/// A value with no effects. Equal expressions are one object, so comparing and hashing are cheap
/// and a subexpression is shared wherever it recurs. Hashes vary between runs: never order by them.
class Expr {
 public:
  Expr(std::int64_t index);
  Expr(int index);
  Expr(const Symbol& variable);
  Expr(double) = delete;  // a real needs a type: see `real`

  [[nodiscard]] const ExprNode& node() const { return *node_; }
  [[nodiscard]] Type type() const;
  /// The node, if it is of that kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const;
  /// The operands, if this applies that operator.
  [[nodiscard]] const std::vector<Expr>* operands_of(OpCode code) const;
  /// The value, if this is a constant of an integer or boolean type; of a u64, its bits.
  [[nodiscard]] std::optional<std::int64_t> as_integer() const;

  friend bool operator==(const Expr&, const Expr&) = default;

 private:
  friend Expr intern(ExprNode node);
  explicit Expr(std::shared_ptr<const ExprNode> node) : node_(std::move(node)) {}
  std::shared_ptr<const ExprNode> node_;
};

/// A variable that runs from `begin` up to but not including `end`.
struct Range {
  Symbol var;
  Expr begin;
  Expr end;
  friend bool operator==(const Range&, const Range&) = default;
};

struct Const {
  Value value;
  /// What `value` was rounded from, where the two differ: weights stay exact until emission.
  std::optional<Rational> exact{};
  friend bool operator==(const Const& a, const Const& b);
};

struct Var {
  Symbol symbol;
  friend bool operator==(const Var&, const Var&) = default;
};

/// Every operand is evaluated, even by `select`, `&&` and `||`.
struct Op {
  OpCode code;
  std::vector<Expr> operands;
  friend bool operator==(const Op&, const Op&) = default;
};

struct Load {
  Symbol buffer;
  std::vector<Expr> indices;
  friend bool operator==(const Load&, const Load&) = default;
};

/// Combines `value` over the range in ascending order, starting from the operator's identity.
struct Reduce {
  OpCode code;
  Range range;
  Expr value;
  friend bool operator==(const Reduce&, const Reduce&) = default;
};

struct ExprNode {
  Type type;
  std::variant<Const, Var, Op, Load, Reduce> kind;
  std::size_t hash = 0;
  int depth = 1;
  int tree_size = 1;  ///< Nodes if nothing were shared; stops growing at a million.
  bool reads_memory = false;
};

inline Type Expr::type() const { return node_->type; }

template <class Kind>
const Kind* Expr::as() const {
  return std::get_if<Kind>(&node_->kind);
}

/// Passes recurse over expressions, so deeper ones are refused.
inline constexpr int max_expression_depth = 2000;

// These build exactly the node asked for, and raise a type `Error` if it is ill-typed.
Expr constant(const Value& value);
Expr real(const Rational& value, Type type);
Expr op(OpCode code, std::vector<Expr> operands);
Expr cast(const Expr& operand, Type type);
Expr load(const Symbol& buffer, std::vector<Expr> indices);
Expr reduce(OpCode code, Range range, Expr value);

/// A constant's exact value, unless it is infinite, NaN, or a u64 beyond the i64s.
std::optional<Rational> exact_value(const Expr& expr);

/// The direct subexpressions. A reduction's are its begin, end and value.
std::vector<Expr> children(const Expr& expr);
Expr with_children(const Expr& expr, std::vector<Expr> children);

}  // namespace outboard::ir

template <>
struct std::hash<outboard::ir::Symbol> {
  std::size_t operator()(const outboard::ir::Symbol& symbol) const { return symbol.hash(); }
};

template <>
struct std::hash<outboard::ir::Expr> {
  std::size_t operator()(const outboard::ir::Expr& expr) const { return expr.node().hash; }
};
