#include "pde/lower_formula.hpp"

#include <algorithm>
#include <cmath>

#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "pde/linear.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace outboard::pde::detail {

using ir::OpCode;

namespace {

/// Nested differences multiply their terms, and would soon take hours to compile.
constexpr std::size_t max_terms = 100'000;
/// Leaves room below the IR's own limit for one more difference, and for the passes.
constexpr int max_lowered_depth = ir::max_expression_depth * 3 / 4;

std::optional<std::int64_t> whole_number(double value) {
  if (std::abs(value) > 1e12 || value != std::floor(value)) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

ir::Expr repeated_product(const ir::Expr& factor, std::int64_t count) {
  if (count == 0) return ir::real(1, factor.type());
  if (count == 1) return factor;
  const ir::Expr half = repeated_product(factor, count / 2);
  return count % 2 == 0 ? half * half : half * half * factor;
}

Position with_index(Position position, Axis axis, const ir::Expr& index) {
  position[axis] = index;
  return position;
}

}  // namespace

void require_grid(const Expr& formula, const Parameters& parameters, const Location& where) {
  const auto& grid = node_of(formula).grid;
  if (!grid || grid == parameters.grid()) return;
  fail(Error::Kind::value, where,
       "{} belongs to a different grid from the rest of the operator.\n"
       "Make all its fields and dimensions from one Grid.",
       formula.str());
}

ir::Expr FormulaLowering::remembered(Memo& memo, Lower lower, const Expr& formula,
                                     const Position& position) {
  const Node& node = node_of(formula);
  require_grid(formula, parameters_, where_);
  Place place{&node, {}};
  for (std::size_t i = 0; i < axis_count; ++i) {
    if (node.axes[i]) place.position[Axis(i)] = position[Axis(i)];
  }
  if (const auto found = memo.find(place); found != memo.end()) return found->second;
  const ir::Expr lowered = (this->*lower)(formula, position);
  if (memo.size() >= max_terms || lowered.node().depth > max_lowered_depth) {
    fail(Error::Kind::value, where_,
         "with its differences written out, the formula has more than {} parts or is nested more "
         "than {} deep.\nStore a part of it in a field, with an equation of its own.",
         max_terms, max_lowered_depth);
  }
  return memo.emplace(std::move(place), lowered).first->second;
}

std::size_t FormulaLowering::PlaceHash::operator()(const Place& place) const {
  std::size_t hash = std::hash<const Node*>()(place.node);
  for (std::size_t i = 0; i < axis_count; ++i) {
    if (const auto& at = place.position[Axis(i)]) hash = hash * 31 + std::hash<ir::Expr>()(*at);
  }
  return hash;
}

ir::Expr FormulaLowering::value(const Expr& formula, const Position& position) {
  return remembered(values_, &FormulaLowering::new_value, formula, position);
}

ir::Expr FormulaLowering::index(const Expr& formula, const Position& position) {
  return remembered(indices_, &FormulaLowering::new_index, formula, position);
}

ir::Expr FormulaLowering::index_along(Axis axis, const Position& position) const {
  if (position[axis]) return *position[axis];
  if (is_spatial(axis)) {
    fail(Error::Kind::value, where_, "the right side varies along {}, but the left side does not.",
         name_of(axis));
  }
  fail(Error::Kind::value, where_,
       "the right side holds a sparse function, but the left side has no points.\n"
       "Use inject or interpolate to pass between points and the grid.");
}

Position FormulaLowering::shifted(Axis axis, const std::vector<Expr>& operands,
                                  const Position& position) {
  if (!node_of(operands[0]).varies_along(axis)) return position;
  return with_index(position, axis, index(operands[1], position));
}

ir::Expr FormulaLowering::new_value(const Expr& formula, const Position& position) {
  const ir::Type type = parameters_.grid()->type();
  const std::vector<Expr>& in = node_of(formula).operands;
  const auto each = [&](Lower lower) {
    std::vector<ir::Expr> lowered;
    for (const Expr& operand : in) lowered.push_back((this->*lower)(operand, position));
    return lowered;
  };
  return std::visit(
      Overloaded{
          [&](const Number& number) {
            return std::isfinite(number.value)
                       ? ir::real(Rational::from_double(number.value), type)
                       : ir::constant(ir::Value::of_real(number.value, type));
          },
          [&](const Index& along) { return ir::cast(index_along(along.axis, position), type); },
          [&](const Spacing& step) { return ir::convert(parameters_.spacing(step.axis), type); },
          [&](const ConstantUse& use) { return ir::convert(parameters_.constant(use.data), type); },
          [&](const Element& element) {
            const ir::Symbol buffer = parameters_.buffer(element.field).symbol;
            return ir::load(buffer, each(&FormulaLowering::index));
          },
          [&](const Operation& applied) {
            return applied.code == OpCode::pow
                       ? power(in[0], in[1], position)
                       : ir::op(applied.code, each(&FormulaLowering::value));
          },
          [&](const Difference& stencil) { return difference(stencil, in[0], position); },
          [&](const Shift& shift) { return value(in[0], shifted(shift.axis, in, position)); },
          [&](const Solution& /*solution*/) { return solution(in[0], in[1], position); }},
      node_of(formula).kind);
}

ir::Expr FormulaLowering::new_index(const Expr& formula, const Position& position) {
  const std::vector<Expr>& in = node_of(formula).operands;
  if (const auto* along = as<Index>(formula)) return index_along(along->axis, position);
  if (const auto* number = as<Number>(formula); number != nullptr && whole_number(number->value)) {
    return *whole_number(number->value);
  }
  if (const auto* shift = as<Shift>(formula)) {
    return index(in[0], shifted(shift->axis, in, position));
  }
  const auto* applied = as<Operation>(formula);
  if (applied == nullptr || info(applied->code).signature != ir::Signature::numeric) {
    fail(Error::Kind::index, where_,
         "{} cannot be an index.\nAn index is made of dimensions and whole numbers, with +, -, *, "
         "Abs, Min and Max; the next node is x + 1.",
         formula.str());
  }
  std::vector<ir::Expr> operands;
  for (const Expr& operand : in) operands.push_back(index(operand, position));
  return ir::tidy(applied->code, std::move(operands));
}

ir::Expr FormulaLowering::power(const Expr& base, const Expr& exponent, const Position& position) {
  const ir::Expr factor = value(base, position);
  const auto* number = as<Number>(exponent);
  const auto halves = number != nullptr ? whole_number(2 * number->value) : std::nullopt;
  if (!halves || std::abs(*halves) > 64) {
    return ir::op(OpCode::pow, {factor, value(exponent, position)});
  }
  ir::Expr product = repeated_product(factor, std::abs(*halves) / 2);
  if (*halves % 2 != 0) product = product * ir::op(OpCode::sqrt, {factor});
  return *halves < 0 ? ir::real(1, factor.type()) / product : product;
}

ir::Expr FormulaLowering::difference(const Difference& stencil, const Expr& operand,
                                     const Position& position) {
  const ir::Type type = parameters_.grid()->type();
  if (!node_of(operand).varies_along(stencil.axis)) return ir::real(0, type);
  const ir::Expr centre = index_along(stencil.axis, position);
  std::optional<ir::Expr> sum;
  int offset = stencil.first;
  for (const Rational& weight : stencil.weights) {
    const Position node = with_index(position, stencil.axis, centre + offset++);
    if (weight.sign() == 0) continue;
    const ir::Expr term = ir::real(weight, type) * value(operand, node);
    sum = sum ? *sum + term : term;
  }
  const ir::Expr spacing = ir::convert(parameters_.spacing(stencil.axis), type);
  return *sum / repeated_product(spacing, stencil.derivative);
}

ir::Expr FormulaLowering::solution(const Expr& expression, const Expr& target,
                                   const Position& position) {
  const ir::Expr unknown = value(target, position);
  const auto line = split_linear(value(expression, position), unknown);
  if (!line) {
    fail(
        Error::Kind::value, where_,
        "solve: the expression is not linear in {}.\nTake the non-linear terms at an earlier step.",
        target.str());
  }
  if (line->slope == ir::real(0, unknown.type())) {
    fail(Error::Kind::value, where_, "solve: the expression does not involve {}.", target.str());
  }
  return -line->intercept / line->slope;
}

}  // namespace outboard::pde::detail
