#include "pde/substitution.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "pde/evaluate.hpp"
#include "support/error.hpp"

namespace outboard::pde {

using namespace detail;
using ir::OpCode;

namespace {

/// Rebuilds a formula from the top: where `change` gives nothing, the parts are rebuilt in turn.
class Rewriter {
 public:
  using Change = std::function<std::optional<Expr>(const Expr&)>;
  explicit Rewriter(Change change) : change_(std::move(change)) {}

  Expr operator()(const Expr& formula) {
    const Node& node = node_of(formula);
    if (const auto found = done_.find(&node); found != done_.end()) return found->second;
    std::optional<Expr> changed = change_(formula);
    if (!changed) {
      std::vector<Expr> operands = node.operands;
      for (Expr& operand : operands) operand = (*this)(operand);
      changed = with_operands(formula, std::move(operands));
    }
    return done_.emplace(&node, *changed).first->second;
  }

 private:
  Change change_;
  std::unordered_map<const Node*, Expr> done_;
};

/// `slope * index + offset`.
struct Affine {
  double slope;
  double offset;
};

std::optional<Affine> affine(const Expr& formula, const Axis& axis, int& budget) {
  if (const auto number = formula.number()) return Affine{0, *number};
  if (const auto* index = as<Index>(formula); index != nullptr && index->axis == axis) {
    return Affine{1, 0};
  }
  const auto* applied = as<Operation>(formula);
  if (applied == nullptr || --budget < 0) return std::nullopt;
  const std::vector<Expr>& in = node_of(formula).operands;
  const auto a = affine(in.front(), axis, budget);
  const auto b = a && in.size() == 2 ? affine(in[1], axis, budget) : a;
  if (!b) return std::nullopt;
  if (applied->code == OpCode::add) return Affine{a->slope + b->slope, a->offset + b->offset};
  if (applied->code == OpCode::sub) return Affine{a->slope - b->slope, a->offset - b->offset};
  if (applied->code == OpCode::neg) return Affine{-a->slope, -a->offset};
  return std::nullopt;
}

/// Whether moving a formula along an axis is the same as moving each of its operands.
bool commutes(const Expr& formula, const Axis& axis) {
  if (as<Operation>(formula) != nullptr) return true;
  if (!is_temporal(axis)) return false;
  const auto* how = as<Differentiation>(formula);
  return how != nullptr ? is_spatial(how->axis) && !how->x0[axis]
                        : as<Solution>(formula) != nullptr;
}

/// As in Devito, `u[{t, x}]` and `u` are told apart, unless the first was written out from `u`.
bool matches(const Expr& part, const Expr& old) {
  const auto* element = as<Element>(part);
  const auto* wanted = as<Element>(old);
  if (element == nullptr || wanted == nullptr) return identical(part, old);
  if (element->field != wanted->field) return false;
  if (element->is_explicit != wanted->is_explicit && !element->is_evaluated) return false;
  for (std::size_t i = 0; i < element->field->axes.size(); ++i) {
    const Expr& a = node_of(part).operands[i];
    const Expr& b = node_of(old).operands[i];
    const Axis& axis = element->field->axes[i];
    const auto offset = offset_from(a, axis);
    if (offset ? offset != offset_from(b, axis) : !identical(a, b)) return false;
  }
  return true;
}

bool any_part(const Expr& formula, const std::function<bool(const Expr&)>& test) {
  bool found = false;
  for_each_part({formula}, [&](const Expr& part) { found = found || test(part); });
  return found;
}

/// Whether a derivative reads an element that its operand does not name, as `u.dt` does
/// `u.forward`.
bool hides(const Expr& formula, const Expr& old, const Location& where) {
  const auto* wanted = as<Element>(old);
  if (wanted == nullptr || wanted->is_explicit || as<Differentiation>(formula) == nullptr) {
    return false;
  }
  const auto is_old = [&](const Expr& part) { return matches(part, old); };
  const auto is_its_field = [&](const Expr& part) {
    const auto* element = as<Element>(part);
    return element != nullptr && element->field == wanted->field &&
           (!element->is_explicit || element->is_evaluated);
  };
  return any_part(formula, is_its_field) && !any_part(formula, is_old) &&
         any_part(formula.evaluate(where), is_old);
}

[[noreturn]] void refuse_inside_derivative(const Expr& old, const Location& where) {
  fail(Error::Kind::value, where,
       "subs cannot replace the {} inside a derivative.\nEvaluate the formula first.", old.str());
}

}  // namespace

Expr detail::with_index(const Expr& formula, const Axis& axis, const Expr& index) {
  return Rewriter([&](const Expr& part) -> std::optional<Expr> {
    if (!node_of(part).varies_along(axis)) return part;
    if (as<Index>(part) != nullptr) return index;
    if (commutes(part, axis)) return std::nullopt;
    const auto* element = as<detail::Element>(part);
    // A derivative needs the index itself to move along.
    if (element == nullptr) return make(Shift{axis}, {part, index});
    std::vector<Expr> indices = node_of(part).operands;
    for (Expr& own : indices) {
      own = with_index(own, axis, index);
      const auto offset = offset_from(own, axis);
      if (offset) own = offset_index(axis, *offset, node_of(own).grid);
    }
    return make(*element, std::move(indices));
  })(formula);
}

Expr detail::in_cells(const Expr& index, const Axis& axis) {
  double cell = 1;
  for (Axis step = axis; step.kind == Axis::conditional; step = Axis(*step.data->parent)) {
    cell *= static_cast<double>(step.data->factor);
  }
  return Rewriter([&](const Expr& part) -> std::optional<Expr> {
    if (as<Element>(part) != nullptr) return part;
    const auto* spacing = as<Spacing>(part);
    if (spacing != nullptr && spacing->axis == root_of(axis)) return 1 / cell;
    return std::nullopt;
  })(index);
}

std::optional<double> detail::offset_from(const Expr& index, const Axis& axis) {
  // Shared parts could make the walk endless.
  int budget = 2 * max_formula_depth;
  const auto line = affine(index, axis, budget);
  if (!line || line->slope != 1 || !(std::abs(line->offset) <= max_index)) return std::nullopt;
  // A third of a cell, three times over, is a whole one.
  const double whole = std::round(line->offset);
  return std::abs(line->offset - whole) < 1e-12 ? whole : line->offset;
}

Expr detail::offset_index(const Axis& axis, double offset,
                          const std::shared_ptr<const GridData>& grid) {
  Expr index = make(Index{axis}, {}, grid);
  if (offset == 0) return index;
  return offset > 0 ? index + offset : index - -offset;
}

Expr detail::later(const Expr& formula, int levels) {
  Expr moved = formula;
  for (const Axis& axis : node_of(formula).axes) {
    if (!is_temporal(axis)) continue;
    moved = with_index(moved, axis, offset_index(axis, levels, node_of(formula).grid));
  }
  return moved;
}

Expr Expr::subs(const Expr& old, const Expr& replacement, const Location& where) const {
  if (const auto* index = as<Index>(old)) {
    return with_index(*this, index->axis, in_cells(replacement, index->axis));
  }
  if (as<Spacing>(old) == nullptr && as<ConstantUse>(old) == nullptr &&
      as<detail::Element>(old) == nullptr) {
    fail(Error::Kind::value, where,
         "subs replaces a dimension, a spacing, a constant or an element of a field, not {}.",
         old.str());
  }
  const Expr changed = Rewriter([&](const Expr& part) -> std::optional<Expr> {
    if (matches(part, old)) return replacement;
    if (!hides(part, old, where)) return std::nullopt;
    // The nodes of a derivative in space depend on where its equation wants it.
    const auto levels = by_levels(part, where);
    if (!levels) refuse_inside_derivative(old, where);
    return levels->subs(old, replacement, where);
  })(*this);
  if (const auto* spacing = as<Spacing>(old)) {
    for_each_part({changed}, [&](const Expr& part) {
      const auto* derivative = as<Differentiation>(part);
      if (derivative == nullptr || root_of(derivative->axis) != spacing->axis) return;
      refuse_inside_derivative(old, where);
    });
  }
  return changed;
}

}  // namespace outboard::pde
