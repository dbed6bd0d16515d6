#include <unordered_map>

#include "ir/traverse.hpp"
#include "outboard/pde/maths.hpp"
#include "pde/lower_formula.hpp"
#include "pde/placement.hpp"
#include "support/overloaded.hpp"
#include "transform/fold_constants.hpp"

namespace outboard::pde {
namespace {

using namespace detail;
using Meanings = std::unordered_map<ir::Expr, Expr>;

Expr number_from(const ir::Const& constant) {
  if (!is_real(constant.value.type)) return static_cast<double>(constant.value.integer);
  return make(Number{constant.value.real, constant.exact});
}

Expr operation_from(ir::OpCode code, std::vector<Expr> in) {
  if (code == ir::OpCode::cast) return in[0];
  if (code == ir::OpCode::floor_div) return floor(in[0] / in[1]);
  return operation(code, std::move(in));
}

/// The formula for an expression, given those for its variables.
Expr lifted(const ir::Expr& expression, Meanings meanings, const Parameters& parameters) {
  ir::for_each_node(expression, [&](const ir::Expr& node) {
    std::vector<Expr> in;
    for (const ir::Expr& child : ir::children(node)) in.push_back(meanings.at(child));
    std::visit(
        Overloaded{
            [&](const ir::Const& constant) { meanings.emplace(node, number_from(constant)); },
            [&](const ir::Op& op) { meanings.emplace(node, operation_from(op.code, in)); },
            [&](const ir::Load& load) {
              const detail::Element element{parameters.field(load.buffer), true};
              meanings.emplace(node, make(element, in));
            },
            [](const auto& /*variable*/) {}},
        node.node().kind);
  });
  return meanings.at(expression);
}

}  // namespace

Expr Expr::evaluate(const Location& where) const {
  const auto& grid = node_->grid;
  Parameters parameters(grid);
  parameters.stay_general();
  const Position position = anywhere(*this);
  const ir::Expr lowered =
      FormulaLowering(parameters, ir::Type::f64, where).value(placed(*this, {}, where), position);

  Meanings meanings;
  for (const auto& [axis, index] : position) {
    const bool is_users = root_of(axis).kind == Axis::user;
    meanings.emplace(index, make(Index{axis}, {}, is_users ? nullptr : grid));
  }
  for (std::size_t i = 0; grid && i <= grid->shape.size(); ++i) {
    const Axis axis = i == 0 ? Axis(Axis::time) : spatial_axis(i - 1);
    meanings.emplace(parameters.spacing(axis), make(Spacing{axis}, {}, grid));
  }
  for_each_part({*this}, [&](const Expr& part) {
    if (const auto* use = as<ConstantUse>(part)) {
      meanings.emplace(parameters.constant(use->data), part);
    }
  });
  return lifted(transform::fold_constants(lowered, ir::Arithmetic::real), std::move(meanings),
                parameters);
}

}  // namespace outboard::pde
