#include "pde/lattice.hpp"

#include <algorithm>
#include <tuple>

namespace outboard::pde::detail {
namespace {

using ir::OpCode;
using Tie = Lattice::Tie;

auto priority(const Lattice& lattice) {
  const bool on_nodes = lattice.offsets == std::array<double, 3>{};
  return std::tuple(lattice.tie != Tie::loose, lattice.in_time, on_nodes, lattice.offsets);
}

Lattice leading(Lattice a, Lattice b) {
  if (priority(a) < priority(b)) std::swap(a, b);
  // So the outer difference in `(m * p.dx).dx` leans as m's would, against the inner one.
  if (a.offsets == b.offsets && b.tie > a.tie) a.is_staggered = b.is_staggered;
  return a;
}

std::optional<Lattice> of_element(const Element& element) {
  const Field& field = *element.field;
  if (element.is_explicit || !field.is_on_grid()) return std::nullopt;
  Lattice lattice{.is_staggered = field.is_staggered, .in_time = is_temporal(field.axes[0])};
  for (const auto& [axis, offset] : field.site) lattice.offsets[spatial_number(axis)] = offset;
  return lattice;
}

}  // namespace

std::optional<Lattice> Lattices::of_operation(OpCode code, const std::vector<Expr>& operands) {
  const bool is_sum = code == OpCode::add || code == OpCode::sub;
  std::optional<Lattice> leader;
  bool uneven = false;
  for (const Expr& operand : operands) {
    std::optional<Lattice> next = of(operand);
    if (!next) continue;
    if (code == OpCode::div && &operand != operands.data()) next->tie = Tie::loose;
    uneven |= next->is_uneven_sum || (leader && leader->offsets != next->offsets);
    leader = leader ? leading(*leader, *next) : *next;
  }
  if (!leader) return std::nullopt;
  if (is_sum || code == OpCode::pow || code == OpCode::sqrt) leader->tie = Tie::loose;
  leader->is_uneven_sum = uneven && (is_sum || code == OpCode::neg);
  return leader;
}

std::optional<Lattice> Lattices::of(const Expr& formula) {
  const Node& node = node_of(formula);
  if (const auto found = known_.find(&node); found != known_.end()) return found->second;
  std::optional<Lattice> lattice;
  if (const auto* element = as<Element>(formula)) {
    lattice = of_element(*element);
  } else if (const auto* applied = as<Operation>(formula)) {
    lattice = of_operation(applied->code, node.operands);
  } else if (!node.operands.empty()) {
    const auto* solution = as<Solution>(formula);
    lattice = solution != nullptr ? of_element(solution->target) : of(node.operands[0]);
    if (lattice) lattice->tie = std::min(lattice->tie, Tie::derivative);
    if (lattice) lattice->is_uneven_sum = false;
  }
  return known_.emplace(&node, lattice).first->second;
}

}  // namespace outboard::pde::detail
