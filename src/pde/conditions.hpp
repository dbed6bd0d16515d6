#pragma once

#include <cstdint>
#include <vector>

#include "pde/lower_formula.hpp"

namespace outboard::pde::detail {

/// All that an equation is made of: its sides, its points, its implicit dimensions, and the
/// conditions of the conditional axes among those.
std::vector<Expr> formulas_of(const Equation& equation);

/// The axes that those vary along, each after its parent and the axes of its conditions.
std::vector<Axis> axes_of(const Equation& equation);

/// Where and when an equation's conditional axes let it run, and their indices there.
class Conditions {
 public:
  /// Gives `step`, which holds the time, the indices of the conditional axes of time.
  Conditions(const std::vector<Axis>& axes, FormulaLowering& formulas, Position& step,
             const Location& where);

  /// What must hold of the step, and is the same at every node.
  [[nodiscard]] const ir::Expr& when() const { return when_; }
  /// It holds only at multiples of this.
  [[nodiscard]] std::int64_t every() const { return every_; }
  /// Whether it holds at all of those.
  [[nodiscard]] bool is_regular() const { return is_regular_; }

  /// What must hold of a node. Adds to its position the conditional axes that it lacks.
  ir::Expr at(Position& node, const Site& site);

 private:
  ir::Expr enter(const Axis& axis, Position& position);

  FormulaLowering& formulas_;
  const Location& where_;
  ir::Expr when_;
  std::int64_t every_ = 1;
  bool is_regular_ = true;
  std::vector<Axis> local_axes_;
  std::vector<Expr> local_conditions_;
};

}  // namespace outboard::pde::detail
