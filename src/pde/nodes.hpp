#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ir/expr.hpp"
#include "pde/field.hpp"

// A formula as its author wrote it. Derivatives become differences once it is known where they are
// wanted (placement.hpp), and those are written out when the formula is lowered to the IR.

namespace outboard::pde::detail {

struct Number {
  double value;
  std::optional<Rational> exact{};  ///< What a weight was rounded from.
  friend bool operator==(const Number&, const Number&) = default;
};

struct Index {
  Axis axis;
  friend bool operator==(const Index&, const Index&) = default;
};

struct Spacing {
  Axis axis;
  friend bool operator==(const Spacing&, const Spacing&) = default;
};

struct ConstantData {
  std::string name;
  double value;
};

struct ConstantUse {
  std::shared_ptr<ConstantData> data;
  friend bool operator==(const ConstantUse&, const ConstantUse&) = default;
};

/// The operands are the indices.
struct Element {
  FieldPointer field;
  bool is_explicit = false;  ///< Written with brackets, and so never averaged.
  /// Explicit only because a formula was written out, so `subs` still knows it by its plain form.
  bool is_evaluated = false;
  friend bool operator==(const Element&, const Element&) = default;
};

struct Operation {
  ir::OpCode code;
  friend bool operator==(const Operation&, const Operation&) = default;
};

/// A derivative of the first operand. Any others are the user's weights.
struct Differentiation {
  Axis axis;
  int derivative = 1;
  int order = 2;
  std::optional<Side> side{};
  Site x0{};
  bool transposed = false;
  bool mixed = false;  ///< The first operand is a part of the same derivative, as in `dxdy`.
  friend bool operator==(const Differentiation&, const Differentiation&) = default;
};

/// A weighted sum of the first operand at offsets `first`, `first + 1`, ..., over the spacing to
/// the power `derivative`. If `weights` is empty, the other operands are the weights.
struct Difference {
  Axis axis;
  int derivative;
  int first;
  std::vector<Rational> weights;
  friend bool operator==(const Difference&, const Difference&) = default;
};

/// The first operand, with the second in place of an axis's index.
struct Shift {
  Axis axis;
  friend bool operator==(const Shift&, const Shift&) = default;
};

/// The operand, computed where the element that it was solved for lies.
struct Solution {
  Element target;
  friend bool operator==(const Solution&, const Solution&) = default;
};

using NodeKind = std::variant<Number, Index, Spacing, ConstantUse, Element, Operation,
                              Differentiation, Difference, Shift, Solution>;

struct Node {
  NodeKind kind;
  std::vector<Expr> operands;
  std::shared_ptr<const GridData> grid;  ///< Of the first field or dimension inside, if any.
  std::optional<int> space_order{};      ///< The lowest among the fields inside, zero aside.
  std::optional<int> time_order{};
  int depth = 1;
  std::vector<Axis> axes{};        ///< Those whose index it depends on.
  std::optional<double> number{};  ///< Its value, if it holds only numbers.
  bool is_whole = false;           ///< Its value is an integer, by its form.
  bool is_wide = false;            ///< It reads a float64 field.
  std::size_t hash = 0;

  [[nodiscard]] bool varies_along(const Axis& axis) const { return contains(axes, axis); }
};

/// Formulas are walked by recursion, so deeper ones are refused.
inline constexpr int max_formula_depth = 1000;
/// No index is further from zero, so that sums of them cannot overflow.
inline constexpr double max_index = 1e12;

Expr make(NodeKind kind, std::vector<Expr> operands = {},
          std::shared_ptr<const GridData> grid = {});
Expr operation(ir::OpCode code, std::vector<Expr> operands);
Expr with_operands(const Expr& formula, std::vector<Expr> operands);

/// A field at the current index of each of its axes.
Expr current_element(const FieldPointer& field);

/// Visits each distinct part of the formulas once, left to right, and each before its own parts.
void for_each_part(const std::vector<Expr>& formulas,
                   const std::function<void(const Expr&)>& visit);

struct Equation {
  enum class Kind : std::uint8_t { assign, inject, interpolate };
  Kind kind;
  Expr lhs;
  Expr rhs;
  Location where;
  std::vector<Dimension> implicit_dims{};
  std::optional<SubDomain> subdomain{};
  bool adds = false;      ///< The right side is added to the left.
  FieldPointer points{};  ///< Where to inject or interpolate.
};

/// The library's way in and out of the public classes.
struct Internals {
  static const Node& node(const Expr& expr) { return *expr.node_; }
  static Expr expr(Node node) { return Expr(std::make_shared<const Node>(std::move(node))); }
  static Dimension dimension(const Axis& axis, std::shared_ptr<const GridData> grid) {
    return Dimension(make(Index{axis}, {}, std::move(grid)).node_);
  }
  static Constant constant(const Expr& use) { return Constant(use); }
  static Function function(const Expr& element) { return Function(element); }
  static TimeFunction time_function(const Expr& element) { return TimeFunction(element); }
  static std::optional<Staggering::Place> place(const Staggering& of) { return of.place_; }
  static const std::vector<Expr>& dimensions(const Staggering& of) { return of.dimensions_; }
  static Grid grid(std::shared_ptr<const GridData> data) { return Grid(std::move(data)); }
  static const std::shared_ptr<const GridData>& data(const Grid& grid) { return grid.data_; }
  static Eq eq(std::vector<Equation> parts) {
    return Eq(std::make_shared<const std::vector<Equation>>(std::move(parts)));
  }
  static const std::vector<Equation>& parts(const Eq& eq) { return *eq.parts_; }
  static OperatorData& data(const Operator& op) { return *op.data_; }
};

inline const Node& node_of(const Expr& expr) { return Internals::node(expr); }

template <class Kind>
const Kind* as(const Expr& expr) {
  return std::get_if<Kind>(&node_of(expr).kind);
}

inline bool applies(const Expr& expr, ir::OpCode code) {
  return as<Operation>(expr) != nullptr && as<Operation>(expr)->code == code;
}

inline const Axis& axis_of(const Dimension& dimension) { return as<Index>(dimension)->axis; }
inline const FieldPointer& field_of(const Function& function) {
  return as<Element>(function)->field;
}

/// Raises an error unless the formula is one element of a field. `role` says what it is for.
const Field& require_element(const Expr& expr, std::string_view role, const Location& where);

}  // namespace outboard::pde::detail
