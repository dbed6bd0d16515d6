#include "pde/substitution.hpp"

#include <cmath>
#include <unordered_map>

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

Expr with_index(const Expr& formula, const Axis& axis, const Expr& index) {
  return Rewriter([&](const Expr& part) -> std::optional<Expr> {
    if (!node_of(part).varies_along(axis)) return part;
    if (as<Index>(part) != nullptr) return index;
    if (as<Operation>(part) != nullptr) return std::nullopt;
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

}  // namespace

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
  const Expr changed = Rewriter([&](const Expr& part) {
    return identical(part, old) ? std::optional(replacement) : std::nullopt;
  })(*this);
  if (const auto* spacing = as<Spacing>(old)) {
    for_each_part({changed}, [&](const Expr& part) {
      const auto* derivative = as<Differentiation>(part);
      if (derivative == nullptr || root_of(derivative->axis) != spacing->axis) return;
      fail(Error::Kind::value, where,
           "subs cannot replace the {} inside a derivative.\nEvaluate the formula first.",
           old.str());
    });
  }
  return changed;
}

}  // namespace outboard::pde
