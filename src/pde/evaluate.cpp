#include "pde/evaluate.hpp"

#include <algorithm>

#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "outboard/pde/maths.hpp"
#include "pde/placement.hpp"
#include "pde/substitution.hpp"
#include "support/overloaded.hpp"
#include "transform/fold_constants.hpp"

namespace outboard::pde {

using namespace detail;

namespace {

Expr number_from(const ir::Const& constant) {
  if (!is_real(constant.value.type)) return static_cast<double>(constant.value.integer);
  return make(Number{constant.value.real, constant.exact});
}

Expr operation_from(ir::OpCode code, std::vector<Expr> in) {
  if (code == ir::OpCode::cast) return in[0];
  if (code == ir::OpCode::floor_div) return floor(in[0] / in[1]);
  return operation(code, std::move(in));
}

Expr weight_from(const Rational& weight) {
  return number_from(*ir::real(weight, ir::Type::f64).as<ir::Const>());
}

}  // namespace

Evaluation::Evaluation(const Expr& whole, const Location& where)
    : where_(where),
      parameters_(node_of(whole).grid),
      position_(anywhere(whole)),
      formulas_(parameters_, ir::Type::f64, where) {
  parameters_.stay_general();
  const auto& grid = node_of(whole).grid;
  for (const auto& [axis, index] : position_) {
    const bool is_users = root_of(axis).kind == Axis::user;
    meanings_.emplace(index, make(Index{axis}, {}, is_users ? nullptr : grid));
  }
  for (std::size_t i = 0; grid && i <= grid->shape.size(); ++i) {
    const Axis axis = i == 0 ? Axis(Axis::time) : spatial_axis(i - 1);
    meanings_.emplace(parameters_.spacing(axis), make(Spacing{axis}, {}, grid));
  }
  for_each_part({whole}, [&](const Expr& part) {
    if (const auto* use = as<ConstantUse>(part)) {
      meanings_.emplace(parameters_.constant(use->data), part);
    }
  });
}

ir::Expr Evaluation::lowered(const Expr& part, const Site& site) {
  return formulas_.value(placed(part, site, where_), position_);
}

Expr Evaluation::lifted(const ir::Expr& expression) {
  ir::for_each_node(expression, [&](const ir::Expr& node) {
    std::vector<Expr> in;
    for (const ir::Expr& child : ir::children(node)) in.push_back(meanings_.at(child));
    std::visit(
        Overloaded{
            [&](const ir::Const& constant) { meanings_.emplace(node, number_from(constant)); },
            [&](const ir::Op& op) { meanings_.emplace(node, operation_from(op.code, in)); },
            [&](const ir::Load& load) {
              const detail::Element element{.field = parameters_.field(load.buffer),
                                            .is_explicit = true,
                                            .is_evaluated = true};
              meanings_.emplace(node, make(element, in));
            },
            [](const auto& /*variable*/) {}},
        node.node().kind);
  });
  return meanings_.at(expression);
}

std::optional<Expr> detail::by_levels(const Expr& formula, const Location& where) {
  const auto* how = as<Differentiation>(formula);
  if (how == nullptr || !is_temporal(how->axis)) return std::nullopt;
  const Expr& operand = node_of(formula).operands[0];
  const auto is_in_space = [&](const auto& place) { return place.first != how->axis; };
  if (!node_of(operand).varies_along(how->axis) || std::ranges::any_of(how->x0, is_in_space)) {
    return std::nullopt;
  }
  const Expr difference = placed(formula, {}, where);
  const auto* stencil = as<Difference>(difference);
  if (stencil == nullptr || stencil->axis != how->axis) return std::nullopt;

  const std::vector<Expr>& given = node_of(difference).operands;
  std::vector<Expr> weights(given.begin() + 1, given.end());
  for (const Rational& weight : stencil->weights) weights.push_back(weight_from(weight));
  const Expr inner = by_levels(operand, where).value_or(operand);
  const auto& grid = node_of(formula).grid;
  std::optional<Expr> sum;
  for (int k = 0; k < std::ssize(weights); ++k) {
    if (weights[k].number() == 0) continue;
    const Expr level =
        with_index(inner, how->axis, offset_index(how->axis, stencil->first + k, grid));
    const Expr term = weights[k].number() == 1 ? level : weights[k] * level;
    sum = sum ? *sum + term : term;
  }
  if (!sum || stencil->derivative == 0) return sum.value_or(0);
  const Expr step = make(Spacing{how->axis}, {}, grid);
  return *sum / (stencil->derivative == 1 ? step : pow(step, stencil->derivative));
}

Expr Expr::evaluate(const Location& where) const {
  Evaluation evaluation(*this, where);
  return evaluation.lifted(
      transform::fold_constants(evaluation.lowered(*this, {}), ir::Arithmetic::real));
}

}  // namespace outboard::pde
