#include "pde/conditions.hpp"

#include <algorithm>

#include "ir/build.hpp"
#include "pde/placement.hpp"

namespace outboard::pde::detail {
namespace {

void add_axis(std::vector<Axis>& axes, const Axis& axis) {
  if (contains(axes, axis)) return;
  if (axis.kind == Axis::conditional) {
    add_axis(axes, *axis.data->parent);
    for (const Expr& condition : axis.data->conditions) {
      for (const Axis& inner : node_of(condition).axes) add_axis(axes, inner);
    }
  }
  axes.push_back(axis);
}

}  // namespace

std::vector<Axis> axes_of(const Equation& equation) {
  std::vector<Expr> parts{equation.lhs, equation.rhs};
  parts.insert(parts.end(), equation.implicit_dims.begin(), equation.implicit_dims.end());
  std::vector<Axis> axes;
  for (const Expr& part : parts) {
    for (const Axis& axis : node_of(part).axes) add_axis(axes, axis);
  }
  return axes;
}

std::vector<Expr> formulas_of(const Equation& equation) {
  std::vector<Expr> formulas{equation.lhs, equation.rhs};
  if (equation.points) formulas.push_back(current_element(equation.points));
  formulas.insert(formulas.end(), equation.implicit_dims.begin(), equation.implicit_dims.end());
  for (const Axis& axis : axes_of(equation)) {
    if (axis.kind != Axis::conditional) continue;
    formulas.insert(formulas.end(), axis.data->conditions.begin(), axis.data->conditions.end());
  }
  return formulas;
}

Conditions::Conditions(const std::vector<Axis>& axes, FormulaLowering& formulas, Position& step,
                       const Location& where)
    : formulas_(formulas), where_(where), when_(ir::boolean(true)) {
  for (const Axis& axis : axes) {
    if (axis.kind != Axis::conditional) continue;
    const AxisData& data = *axis.data;
    if (!is_temporal(axis)) {
      local_axes_.push_back(axis);
    } else {
      when_ = when_ && enter(axis, step);
      if (*data.parent == Axis::time && every_ == 1) every_ = data.factor;
      is_regular_ &= data.factor == 1 || (*data.parent == Axis::time && data.factor == every_);
    }
    for (const Expr& condition : data.conditions) {
      if (std::ranges::all_of(node_of(condition).axes, is_temporal)) {
        when_ = when_ && formulas.truth(placed(condition, {}, where), step);
        is_regular_ = false;
      } else {
        local_conditions_.push_back(condition);
      }
    }
  }
}

/// Sets the axis's index from its parent's, and gives whether the factor lets that through.
ir::Expr Conditions::enter(const Axis& axis, Position& position) {
  const AxisData& data = *axis.data;
  const ir::Expr parent = formulas_.index(make(Index{*data.parent}), position);
  position.set(axis, ir::floor_div(parent - formulas_.index(data.start, position), data.factor));
  return ir::equal(ir::floor_mod(parent, data.factor), 0);
}

ir::Expr Conditions::at(Position& node, const Site& site) {
  ir::Expr holds = ir::boolean(true);
  for (const Axis& axis : local_axes_) {
    if (!node[axis]) holds = holds && enter(axis, node);
  }
  for (const Expr& condition : local_conditions_) {
    holds = holds && formulas_.truth(placed(condition, site, where_), node);
  }
  return holds;
}

}  // namespace outboard::pde::detail
