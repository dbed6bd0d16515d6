#include "pde/placement.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "outboard/pde/maths.hpp"
#include "pde/lattice.hpp"
#include "pde/stencil.hpp"
#include "pde/substitution.hpp"
#include "support/overloaded.hpp"

namespace outboard::pde::detail {
namespace {

/// The mean between an element and the next along each axis of `fractions`.
Expr interpolated(Expr formula, const Site& fractions) {
  for (const auto& [axis, fraction] : fractions) {
    const Rational upper = Rational::from_double(fraction);
    formula = make(Difference{axis, 0, 0, {Rational(1) - upper, upper}}, {formula});
  }
  return formula;
}

Expr averaged(const Expr& formula, const Element& element, const Site& site) {
  if (element.is_explicit) return formula;
  const Field& field = *element.field;
  std::vector<Expr> indices = node_of(formula).operands;
  Site fractions;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Axis& axis = field.axes[i];
    const std::optional<double> shift = offset_from(indices[i], axis);
    if (!shift) continue;
    // As in Devito, a field that was shifted along a staggered axis stays where it was put.
    const double own = field.site[axis].value_or(0);
    const double offset = *shift + (own != 0 && *shift != 0 ? 0 : site[axis].value_or(own) - own);
    const double whole = std::floor(offset);
    if (whole != *shift) indices[i] = offset_index(axis, whole, node_of(indices[i]).grid);
    if (whole != offset) fractions.set(axis, offset - whole);
  }
  const Expr corner = with_operands(formula, std::move(indices));
  if (field.average == Average::arithmetic || fractions.empty()) {
    return interpolated(corner, fractions);
  }
  const Expr is_zero = CondEq(corner, 0);
  const Expr inverse = 1 / Piecewise({{1, is_zero}, {corner, 1}});
  return Piecewise(
      {{0, interpolated(is_zero, fractions)}, {1 / interpolated(inverse, fractions), 1}});
}

class Placer {
 public:
  explicit Placer(const Location& where) : where_(where) {}

  Expr place(const Expr& formula, const Site& site) {
    const Node& node = node_of(formula);
    if (node.operands.empty()) return formula;
    for (const auto& [other, result] : done_[&node]) {
      if (other == site) return result;
    }
    const Expr result = new_placement(formula, site);
    done_[&node].emplace_back(site, result);
    return result;
  }

 private:
  Expr new_placement(const Expr& formula, const Site& site) {
    const std::vector<Expr>& in = node_of(formula).operands;
    return std::visit(
        Overloaded{[&](const Element& element) { return averaged(formula, element, site); },
                   [&](const Differentiation& how) {
                     return differentiated(in[0], {how, {in.begin() + 1, in.end()}, site});
                   },
                   [&](const Shift& shift) { return shifted(formula, shift.axis, site); },
                   [&](const Solution& solution) { return place(in[0], site_of(solution.target)); },
                   [&](const auto& /*other*/) { return by_parts(formula, site); }},
        node_of(formula).kind);
  }

  Expr by_parts(const Expr& formula, const Site& site) {
    std::vector<Expr> operands = node_of(formula).operands;
    for (Expr& operand : operands) operand = place(operand, site);
    return with_operands(formula, std::move(operands));
  }

  /// The site of the formula's own values along an axis.
  double own_offset(const Expr& formula, const Axis& axis) {
    const auto lattice = lattices_.of(formula);
    return lattice && is_spatial(axis) ? lattice->offsets[spatial_number(axis)] : 0;
  }

  /// A shift by a part of a cell moves the site instead of the index.
  Expr shifted(const Expr& formula, const Axis& axis, const Site& site) {
    const std::vector<Expr>& in = node_of(formula).operands;
    const double offset = offset_from(in[1], axis).value_or(0);
    const double whole = std::floor(offset);
    if (whole == offset) return with_operands(formula, {place(in[0], site), in[1]});
    const double moved = site[axis].value_or(own_offset(in[0], axis)) + offset - whole;
    return with_operands(formula, {place(in[0], site.with(axis, moved)),
                                   offset_index(axis, whole, node_of(in[1]).grid)});
  }

  struct Request {
    const Differentiation& how;
    std::vector<Expr> weights;
    const Site& site;
    std::unordered_map<const Node*, Expr> terms{};
  };

  /// Terms that lie in different places are each differentiated from their own values.
  Expr by_terms(const Expr& operand, Request& request) {
    const Node& node = node_of(operand);
    if (const auto found = request.terms.find(&node); found != request.terms.end()) {
      return found->second;
    }
    if (!lattices_.of(operand).value_or(Lattice()).is_uneven_sum) {
      return request.terms.emplace(&node, difference(operand, request)).first->second;
    }
    std::vector<Expr> terms = node.operands;
    for (Expr& term : terms) term = by_terms(term, request);
    return request.terms.emplace(&node, with_operands(operand, terms)).first->second;
  }

  Expr differentiated(const Expr& operand, Request request) {
    if (!is_spatial(request.how.axis)) return difference(operand, request);
    return by_terms(operand, request);
  }

  Expr difference(const Expr& operand, const Request& request) {
    const Differentiation& how = request.how;
    // With a side or an x0, the user has said where the derivative is, and nothing is moved.
    const bool pinned = how.side || !how.x0.empty();
    Site site = pinned && is_spatial(how.axis) ? Site() : request.site;
    for (const auto& [axis, offset] : how.x0) site.set(axis, offset);
    const double own = own_offset(operand, how.axis);
    const Standpoint from{
        site[how.axis].value_or(own) - own,
        is_spatial(how.axis) && lattices_.of(operand).value_or(Lattice()).is_staggered};
    if (pinned) site.erase(how.axis);
    if (site[how.axis]) site.set(how.axis, own);

    std::vector<Expr> operands{place(operand, site)};
    if (request.weights.empty() && !node_of(operands[0]).varies_along(how.axis)) {
      return how.derivative == 0 ? operands[0] : 0;
    }
    const int count = static_cast<int>(request.weights.size());
    Difference stencil = choose_stencil(how, from, count, where_);
    for (const Expr& weight : request.weights) operands.push_back(place(weight, {}));
    const auto is_number = [](const Expr& weight) { return weight.number().has_value(); };
    if (!std::ranges::all_of(request.weights, is_number)) stencil.derivative = 0;
    if (how.transposed) {
      // Between two lattices, the transpose is that of the derivative in the other direction.
      const int pivot = pinned ? 0 : static_cast<int>(std::lround(2 * from.offset));
      const int size = std::max(count, static_cast<int>(stencil.weights.size()));
      stencil.first = pivot - (stencil.first + size - 1);
      std::ranges::reverse(stencil.weights);
      std::reverse(operands.begin() + 1, operands.end());
    }
    return make(std::move(stencil), std::move(operands));
  }

  const Location& where_;
  Lattices lattices_;
  std::unordered_map<const Node*, std::vector<std::pair<Site, Expr>>> done_;
};

}  // namespace

Site site_of(const Element& element) { return element.is_explicit ? Site() : element.field->site; }

Expr placed(const Expr& formula, const Site& site, const Location& where) {
  return Placer(where).place(formula, site);
}

}  // namespace outboard::pde::detail
