#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ir/expr.hpp"
#include "outboard/pde/sparse.hpp"
#include "pde/field.hpp"

// A formula as its author wrote it. Differences are expanded only when it is lowered to the IR.

namespace outboard::pde::detail {

struct Number {
  double value;
};

struct Index {
  Axis axis;
};

struct Spacing {
  Axis axis;
};

struct ConstantData {
  std::string name;
  double value;
};

struct ConstantUse {
  std::shared_ptr<ConstantData> data;
};

/// The operands are the indices.
struct Element {
  std::shared_ptr<const Field> field;
};

struct Operation {
  ir::OpCode code;
};

/// A derivative of the operand, from its values at offsets `first`, `first + 1`, ...
struct Difference {
  Axis axis;
  int derivative;
  int first;
  std::vector<Rational> weights;
};

/// The first operand, with the second in place of an axis's index.
struct Shift {
  Axis axis;
};

/// The value of the second operand that makes the first zero.
struct Solution {};

using NodeKind = std::variant<Number, Index, Spacing, ConstantUse, Element, Operation, Difference,
                              Shift, Solution>;

struct Node {
  NodeKind kind;
  std::vector<Expr> operands;
  std::shared_ptr<const GridData> grid;  ///< Of the first field or dimension inside, if any.
  std::optional<int> space_order;        ///< The lowest among the fields inside.
  std::optional<int> time_order;
  int depth;
  std::bitset<axis_count> axes{};  ///< Those whose index it depends on.

  [[nodiscard]] bool varies_along(Axis axis) const { return axes[static_cast<std::size_t>(axis)]; }
};

/// Formulas are walked by recursion, so deeper ones are refused.
inline constexpr int max_formula_depth = 1000;

Expr make(NodeKind kind, std::vector<Expr> operands = {},
          std::shared_ptr<const GridData> grid = {});

/// A field at the current index of each of its axes.
Expr current_element(const std::shared_ptr<const Field>& field);

struct Equation {
  enum class Kind : std::uint8_t { assign, inject, interpolate };
  Kind kind;
  Expr lhs;
  Expr rhs;
  Location where;
  std::optional<SubDomain> subdomain{};
  std::shared_ptr<const Field> points{};  ///< Where to inject or interpolate.
};

/// The library's way in and out of the public classes.
struct Internals {
  static const Node& node(const Expr& expr) { return *expr.node_; }
  static Expr expr(Node node) { return Expr(std::make_shared<const Node>(std::move(node))); }
  static Dimension dimension(Axis axis, std::shared_ptr<const GridData> grid) {
    return Dimension(make(Index{axis}, {}, std::move(grid)).node_);
  }
  static Function function(const Expr& element) { return Function(element); }
  static Grid grid(std::shared_ptr<const GridData> data) { return Grid(std::move(data)); }
  static const std::shared_ptr<const GridData>& data(const Grid& grid) { return grid.data_; }
  static Eq eq(Equation equation) {
    return Eq(std::make_shared<const Equation>(std::move(equation)));
  }
  static const Equation& data(const Eq& eq) { return *eq.data_; }
  static OperatorData& data(const Operator& op) { return *op.data_; }
};

inline const Node& node_of(const Expr& expr) { return Internals::node(expr); }

template <class Kind>
const Kind* as(const Expr& expr) {
  return std::get_if<Kind>(&node_of(expr).kind);
}

inline Axis axis_of(const Dimension& dimension) { return as<Index>(dimension)->axis; }
inline const std::shared_ptr<const Field>& field_of(const Function& function) {
  return as<Element>(function)->field;
}

/// Raises an error unless the formula is one element of a field. `role` says what it is for.
const Field& require_element(const Expr& expr, std::string_view role, const Location& where);

}  // namespace outboard::pde::detail
