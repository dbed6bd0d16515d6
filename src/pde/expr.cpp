#include "outboard/pde/expr.hpp"

#include <algorithm>
#include <unordered_map>

#include "pde/nodes.hpp"
#include "support/error.hpp"

namespace outboard::pde {

using namespace detail;
using ir::OpCode;

namespace {

void lower_to(std::optional<int>& order, std::optional<int> other) {
  if (other && (!order || *other < *order)) order = other;
}

Expr operation(OpCode code, std::vector<Expr> operands) {
  return make(Operation{code}, std::move(operands));
}

std::bitset<axis_count> axes_of(const Node& node) {
  std::bitset<axis_count> axes;
  if (const auto* index = std::get_if<Index>(&node.kind)) {
    return axes.set(static_cast<std::size_t>(index->axis));
  }
  if (const auto* shift = std::get_if<Shift>(&node.kind)) {
    const Node& shifted = node_of(node.operands[0]);
    axes = shifted.axes;
    axes.reset(static_cast<std::size_t>(shift->axis));
    return shifted.varies_along(shift->axis) ? axes | node_of(node.operands[1]).axes : axes;
  }
  for (const Expr& operand : node.operands) axes |= node_of(operand).axes;
  return axes;
}

/// Replaces an axis's index in an element and the arithmetic of its indices.
Expr with_index(const Expr& formula, Axis axis, const Expr& index,
                std::unordered_map<const Node*, Expr>& done) {
  const Node& node = node_of(formula);
  if (!node.varies_along(axis)) return formula;
  if (as<Index>(formula) != nullptr) return index;
  if (as<Element>(formula) == nullptr && as<Operation>(formula) == nullptr) {
    return make(Shift{axis}, {formula, index});
  }
  if (const auto found = done.find(&node); found != done.end()) return found->second;
  std::vector<Expr> operands = node.operands;
  for (Expr& operand : operands) operand = with_index(operand, axis, index, done);
  return done.emplace(&node, make(node.kind, std::move(operands))).first->second;
}

}  // namespace

Expr detail::make(NodeKind kind, std::vector<Expr> operands, std::shared_ptr<const GridData> grid) {
  Node node{std::move(kind), std::move(operands), std::move(grid), {}, {}, 1};
  if (const auto* element = std::get_if<Element>(&node.kind)) {
    node.grid = element->field->grid;
    node.space_order = element->field->space_order;
    node.time_order = element->field->time_order;
  }
  for (const Expr& operand : node.operands) {
    const Node& inner = node_of(operand);
    if (!node.grid) node.grid = inner.grid;
    lower_to(node.space_order, inner.space_order);
    lower_to(node.time_order, inner.time_order);
    node.depth = std::max(node.depth, inner.depth + 1);
  }
  node.axes = axes_of(node);
  if (node.depth > max_formula_depth) {
    fail(Error::Kind::value, {}, "a formula is nested more than {} deep.\nCompute it in parts.",
         max_formula_depth);
  }
  return Internals::expr(std::move(node));
}

Expr detail::current_element(const std::shared_ptr<const Field>& field) {
  std::vector<Expr> indices;
  for (const Axis axis : field->axes) indices.push_back(make(Index{axis}, {}, field->grid));
  return make(Element{field}, std::move(indices));
}

const Field& detail::require_element(const Expr& expr, std::string_view role,
                                     const Location& where) {
  if (const auto* element = as<Element>(expr)) return *element->field;
  fail(Error::Kind::value, where, "{} must be an element of a field, such as u.forward(), not {}.",
       role, expr.str());
}

Expr::Expr(double value) : Expr(make(Number{value})) {}

Expr Expr::subs(const Dimension& dimension, const Expr& index) const {
  const Axis axis = axis_of(dimension);
  if (const auto* here = as<Index>(*this)) return here->axis == axis ? index : *this;
  if (as<Element>(*this) == nullptr) return make(Shift{axis}, {*this, index});
  // An element stays one, so that it can be assigned to and solved for.
  std::unordered_map<const Node*, Expr> done;
  return with_index(*this, axis, index, done);
}

std::string Dimension::name() const { return std::string(name_of(axis_of(*this))); }

Expr Dimension::spacing() const { return make(Spacing{axis_of(*this)}, {}, node_of(*this).grid); }

Constant::Constant(std::string name, double value)
    : Expr(
          make(ConstantUse{std::make_shared<ConstantData>(ConstantData{std::move(name), value})})) {
}

const std::string& Constant::name() const { return as<ConstantUse>(*this)->data->name; }
double& Constant::data() const { return as<ConstantUse>(*this)->data->value; }

Expr operator+(const Expr& a, const Expr& b) { return operation(OpCode::add, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return operation(OpCode::sub, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return operation(OpCode::mul, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return operation(OpCode::div, {a, b}); }
Expr operator-(const Expr& a) { return operation(OpCode::neg, {a}); }

Expr pow(const Expr& base, const Expr& exponent) {
  return operation(OpCode::pow, {base, exponent});
}
Expr sqrt(const Expr& a) { return operation(OpCode::sqrt, {a}); }
Expr exp(const Expr& a) { return operation(OpCode::exp, {a}); }
Expr log(const Expr& a) { return operation(OpCode::log, {a}); }
Expr sin(const Expr& a) { return operation(OpCode::sin, {a}); }
Expr cos(const Expr& a) { return operation(OpCode::cos, {a}); }
Expr tan(const Expr& a) { return operation(OpCode::tan, {a}); }
Expr tanh(const Expr& a) { return operation(OpCode::tanh, {a}); }
Expr Abs(const Expr& a) { return operation(OpCode::abs, {a}); }
Expr Min(const Expr& a, const Expr& b) { return operation(OpCode::min, {a, b}); }
Expr Max(const Expr& a, const Expr& b) { return operation(OpCode::max, {a, b}); }

}  // namespace outboard::pde
