#include "outboard/pde/expr.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "ir/ops.hpp"
#include "pde/arithmetic.hpp"
#include "pde/nodes.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace outboard::pde {

using namespace detail;
using ir::OpCode;

namespace {

/// A field of order zero is never differentiated alone, so it does not hold the others back.
void lower_to(std::optional<int>& order, std::optional<int> other) {
  if (other && (!order || *order == 0 || (*other > 0 && *other < *order))) order = other;
}

std::vector<Axis> axes_of(const Node& node) {
  if (const auto* index = std::get_if<Index>(&node.kind)) return {index->axis};
  const auto* shift = std::get_if<Shift>(&node.kind);
  std::vector<Axis> axes;
  for (const Expr& operand : node.operands) {
    for (const Axis& axis : node_of(operand).axes) {
      if (!contains(axes, axis)) axes.push_back(axis);
    }
    const bool is_shifted = shift != nullptr && &operand == node.operands.data();
    if (is_shifted && std::erase(axes, shift->axis) == 0) break;
  }
  return axes;
}

std::optional<double> number_of(const Node& node) {
  if (const auto* number = std::get_if<Number>(&node.kind)) return number->value;
  const auto* applied = std::get_if<Operation>(&node.kind);
  if (applied == nullptr) return std::nullopt;
  std::vector<double> in;
  for (const Expr& operand : node.operands) {
    if (!operand.number()) return std::nullopt;
    in.push_back(*operand.number());
  }
  return computed(applied->code, in);
}

bool is_whole(const Node& node) {
  if (node.number) {
    return std::abs(*node.number) <= max_index && *node.number == std::floor(*node.number);
  }
  const auto whole_from = [&](int first) {
    return std::all_of(node.operands.begin() + first, node.operands.end(),
                       [](const Expr& operand) { return node_of(operand).is_whole; });
  };
  return std::visit(
      Overloaded{[](const Index& /*index*/) { return true; },
                 [](const detail::Element& read) { return read.field->dtype == DType::int32; },
                 [&](const Shift& /*shift*/) { return whole_from(0); },
                 [&](const Operation& applied) {
                   switch (info(applied.code).signature) {
                     case ir::Signature::real:
                       return applied.code == OpCode::floor || applied.code == OpCode::ceil;
                     case ir::Signature::choice: return whole_from(1);
                     case ir::Signature::numeric:
                     case ir::Signature::integer: return whole_from(0);
                     default: return true;
                   }
                 },
                 [](const auto& /*other*/) { return false; }},
      node.kind);
}

std::size_t hash_of(const Node& node) {
  const auto of_pointer = std::hash<const void*>();
  const auto of_axis = [&](const Axis& axis) {
    return of_pointer(axis.data.get()) + static_cast<std::size_t>(axis.kind);
  };
  std::size_t hash = std::visit(
      Overloaded{[](const Number& number) { return std::hash<double>()(number.value); },
                 [&](const ConstantUse& use) { return of_pointer(use.data.get()); },
                 [&](const detail::Element& element) { return of_pointer(element.field.get()); },
                 [](const Operation& applied) { return static_cast<std::size_t>(applied.code); },
                 [](const Solution& /*solution*/) { return std::size_t{0}; },
                 [&](const auto& along) { return of_axis(along.axis); }},
      node.kind);
  hash = hash * 31 + node.kind.index();
  for (const Expr& operand : node.operands) hash = hash * 1'000'003 ^ node_of(operand).hash;
  return hash;
}

using Pairs = std::set<std::pair<const Node*, const Node*>>;

bool alike(const Node& a, const Node& b, Pairs& seen) {
  if (&a == &b) return true;
  if (a.hash != b.hash || a.kind != b.kind || a.grid != b.grid) return false;
  return !seen.emplace(&a, &b).second ||
         std::ranges::equal(a.operands, b.operands, [&](const Expr& first, const Expr& second) {
           return alike(node_of(first), node_of(second), seen);
         });
}

}  // namespace

Expr detail::make(NodeKind kind, std::vector<Expr> operands, std::shared_ptr<const GridData> grid) {
  Node node{std::move(kind), std::move(operands), std::move(grid)};
  if (const auto* element = std::get_if<Element>(&node.kind)) {
    node.grid = element->field->grid;
    node.space_order = element->field->space_order;
    node.time_order = element->field->time_order;
    node.is_wide = element->field->dtype == DType::float64;
  }
  // Indices and weights are not what a derivative acts on, so their orders do not count.
  const bool has_terms = std::holds_alternative<Operation>(node.kind);
  bool counts = !std::holds_alternative<Element>(node.kind);
  for (const Expr& operand : node.operands) {
    const Node& inner = node_of(operand);
    if (!node.grid) node.grid = inner.grid;
    if (std::exchange(counts, has_terms)) {
      lower_to(node.space_order, inner.space_order);
      lower_to(node.time_order, inner.time_order);
    }
    node.is_wide |= inner.is_wide;
    node.depth = std::max(node.depth, inner.depth + 1);
  }
  if (node.depth > max_formula_depth) {
    fail(Error::Kind::value, {}, "a formula is nested more than {} deep.\nCompute it in parts.",
         max_formula_depth);
  }
  node.axes = axes_of(node);
  node.number = number_of(node);
  node.is_whole = is_whole(node);
  node.hash = hash_of(node);
  return Internals::expr(std::move(node));
}

Expr detail::operation(OpCode code, std::vector<Expr> operands) {
  return make(Operation{code}, std::move(operands));
}

Expr detail::with_operands(const Expr& formula, std::vector<Expr> operands) {
  const Node& node = node_of(formula);
  const auto address = [](const Expr& operand) { return &node_of(operand); };
  if (std::ranges::equal(operands, node.operands, {}, address, address)) return formula;
  return make(node.kind, std::move(operands));
}

Expr detail::current_element(const FieldPointer& field) {
  std::vector<Expr> indices;
  for (const Axis& axis : field->axes) {
    const bool is_users = root_of(axis).kind == Axis::user;
    indices.push_back(make(Index{axis}, {}, is_users ? nullptr : field->grid));
  }
  return make(Element{field}, std::move(indices));
}

void detail::for_each_part(const std::vector<Expr>& formulas,
                           const std::function<void(const Expr&)>& visit) {
  std::unordered_set<const Node*> seen;
  for (std::vector<Expr> pending(formulas.rbegin(), formulas.rend()); !pending.empty();) {
    const Expr part = pending.back();
    pending.pop_back();
    const Node& node = node_of(part);
    if (!seen.insert(&node).second) continue;
    visit(part);
    pending.insert(pending.end(), node.operands.rbegin(), node.operands.rend());
  }
}

const Field& detail::require_element(const Expr& expr, std::string_view role,
                                     const Location& where) {
  if (const auto* element = as<Element>(expr)) return *element->field;
  fail(Error::Kind::value, where, "{} must be an element of a field, such as u.forward(), not {}.",
       role, expr.str());
}

Expr::Expr(double value) : Expr(make(Number{value})) {}

std::optional<double> Expr::number() const { return node_->number; }

bool identical(const Expr& a, const Expr& b) {
  Pairs seen;
  return alike(node_of(a), node_of(b), seen);
}

std::size_t hash(const Expr& formula) { return node_of(formula).hash; }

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

}  // namespace outboard::pde
