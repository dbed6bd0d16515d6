#include <cmath>
#include <tuple>
#include <utility>

#include "pde/substitution.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::pde {
namespace {

using namespace detail;

/// The axis that the operand has in place of `axis`: a field saved every few steps has its own
/// time.
Axis own_axis(const Expr& operand, const Axis& axis, const Location& where) {
  std::optional<Axis> found;
  for (const Axis& candidate : node_of(operand).axes) {
    if (candidate != axis && root_of(candidate) != axis) continue;
    if (found) {
      fail(Error::Kind::value, where,
           "{} varies along both {} and {}.\nDifferentiate its parts separately.", operand.str(),
           name_of(*found), name_of(candidate));
    }
    found = candidate;
  }
  return found.value_or(axis);
}

void add_x0(Site& x0, const Expr& place, const Expr& operand, const Location& where) {
  const std::vector<Axis>& axes = node_of(place).axes;
  const auto offset =
      axes.size() == 1 ? offset_from(in_cells(place, axes[0]), axes[0]) : std::nullopt;
  if (!offset || std::abs(*offset) > max_order) {
    fail(Error::Kind::value, where,
         "x0 is {}, but must be a dimension plus a multiple of its spacing, within {} cells.",
         place.str(), max_order);
  }
  x0.set(own_axis(operand, axes[0], where), *offset);
}

/// One field with an axis of its own at the end stands for its values along that axis.
std::vector<Expr> listed(const std::vector<Expr>& weights, const Location& where) {
  const auto* table = weights.size() == 1 ? as<detail::Element>(weights[0]) : nullptr;
  const bool is_table = table != nullptr && table->field->axes.back().kind == Axis::user;
  const std::int64_t count = is_table ? table->field->shape.back() : std::ssize(weights);
  if (count > max_order + 1) {
    fail(Error::Kind::value, where, "a derivative has {} weights, but may have at most {}.", count,
         max_order + 1);
  }
  if (!is_table) return weights;
  std::vector<Expr> list;
  std::vector<Expr> indices = node_of(weights[0]).operands;
  for (int k = 0; k < count; ++k) {
    indices.back() = k;
    list.push_back(make(detail::Element{table->field, true}, indices));
  }
  return list;
}

void check_orders(const Differentiation& how, const Expr& operand, bool has_weights,
                  const Location& where) {
  const auto& [axis, derivative, order] = std::tie(how.axis, how.derivative, how.order);
  if (derivative < 0 || derivative > max_order || order < 0 || order > max_order) {
    fail(Error::Kind::value, where,
         "deriv_order is {} and fd_order is {}, but both must be from 0 to {}.", derivative, order,
         max_order);
  }
  const int least = derivative > 1 ? derivative + derivative % 2 : derivative;
  if (has_weights || order >= least) return;
  fail(Error::Kind::value, where,
       "derivative {} along {} of {} needs an order of at least {}, not {}.\n"
       "Raise {} of every field in it, or pass fd_order to Derivative.",
       derivative, name_of(axis), operand.str(), least, order,
       is_temporal(axis) ? "time_order" : "space_order");
}

/// `operands` are what is differentiated, and then any weights.
Expr with_options(Differentiation how, std::vector<Expr> operands, const DerivativeOptions& options,
                  const std::shared_ptr<const GridData>& grid, const Location& where) {
  how.derivative = options.deriv_order.value_or(how.derivative);
  how.order = options.fd_order.value_or(how.order);
  if (options.side) how.side = options.side;
  for (const Expr& place : options.x0) add_x0(how.x0, place, operands[0], where);
  if (!options.weights.empty()) {
    const std::vector<Expr> weights = listed(options.weights, where);
    operands.erase(operands.begin() + 1, operands.end());
    operands.insert(operands.end(), weights.begin(), weights.end());
  }
  check_orders(how, operands[0], operands.size() > 1, where);
  return make(std::move(how), std::move(operands), grid);
}

struct Step {
  Axis axis;
  DerivativeOptions options;
  std::shared_ptr<const GridData> grid{};
};

Expr differentiate(Expr formula, const std::vector<Step>& steps, const Location& where) {
  for (const auto& [axis, options, grid] : steps) {
    const Node& node = node_of(formula);
    if (node.grid && grid && node.grid != grid) {
      fail(Error::Kind::value, where, "Derivative: {} and {} belong to different grids.",
           formula.str(), name_of(axis));
    }
    if (is_spatial(axis) && node.grid && spatial_number(axis) >= node.grid->shape.size()) {
      fail(Error::Kind::value, where, "a grid of {} dimensions has no {} to differentiate along.",
           node.grid->shape.size(), name_of(axis));
    }
    const Differentiation how{
        .axis = own_axis(formula, axis, where),
        .order = (is_temporal(axis) ? node.time_order : node.space_order).value_or(2),
        .mixed = &axis != &steps[0].axis};
    formula = with_options(how, {formula}, options, grid, where);
  }
  return formula;
}

Expr along(const Expr& operand, const std::vector<std::pair<Dimension, DerivativeOptions>>& list,
           const Location& where) {
  std::vector<Step> steps;
  for (const auto& [dimension, options] : list) {
    steps.push_back({axis_of(dimension), options, node_of(dimension).grid});
  }
  return differentiate(operand, steps, where);
}

std::optional<std::vector<Step>> parse(std::string_view name) {
  constexpr std::string_view axes = "txyz";
  constexpr std::string_view sides = "lcr";
  std::vector<Step> steps;
  do {
    if (name.size() < 2 || name[0] != 'd' || axes.find(name[1]) == std::string_view::npos) {
      return std::nullopt;
    }
    DerivativeOptions options;
    const auto kind = static_cast<Axis::Kind>(axes.find(name[1]));
    name.remove_prefix(2);
    if (!name.empty() && sides.find(name[0]) != std::string_view::npos) {
      options.side = static_cast<Side>(sides.find(name[0]));
      name.remove_prefix(1);
    }
    for (; !options.side && !name.empty() && name[0] >= '0' && name[0] <= '9';
         name.remove_prefix(1)) {
      options.deriv_order = std::min(options.deriv_order.value_or(0), 999) * 10 + (name[0] - '0');
    }
    steps.push_back({kind, options});
  } while (!name.empty());
  return steps;
}

}  // namespace

Derivative::Derivative(const Expr& operand, const Dimension& dimension,
                       const DerivativeOptions& options, const Location& where)
    : Expr(along(operand, {{dimension, options}}, where)) {}

Derivative::Derivative(const Expr& operand,
                       const std::vector<std::pair<Dimension, DerivativeOptions>>& along,
                       const Location& where)
    : Expr(pde::along(operand, along, where)) {}

Expr Expr::derivative(std::string_view name, const Location& where) const {
  const auto steps = parse(name);
  if (!steps) {
    fail(Error::Kind::value, where, "{} does not name a derivative, as dx, dxl, dt2 and dxdy do.",
         in_quotes(name));
  }
  return differentiate(*this, *steps, where);
}

Expr Expr::laplace(const Location& where) const {
  if (!node_->grid) return 0;
  Expr sum = dx2(where);
  for (std::size_t number = 1; number < node_->grid->shape.size(); ++number) {
    sum = sum + differentiate(*this, {{spatial_axis(number), {.deriv_order = 2}}}, where);
  }
  return sum;
}

Expr Expr::with(const DerivativeOptions& options, const Location& where) const {
  const auto* how = as<Differentiation>(*this);
  if (how == nullptr) {
    fail(Error::Kind::value, where, "{} is not a derivative, so it takes no options.", str());
  }
  std::vector<Expr> operands = node_->operands;
  if (how->mixed) {
    if (options.deriv_order || !options.weights.empty()) {
      fail(Error::Kind::value, where,
           "{} is a mixed derivative.\nGive deriv_order and weights to each of its parts.", str());
    }
    // The parts must not average along each other's axes as well as differentiate there.
    DerivativeOptions inner = options;
    std::erase_if(inner.x0, [&](const Expr& x0) { return node_of(x0).varies_along(how->axis); });
    operands[0] = operands[0].with(inner, where);
  }
  return with_options(*how, std::move(operands), options, node_->grid, where);
}

Expr Expr::T() const {
  const auto* how = as<Differentiation>(*this);
  if (how == nullptr) return *this;
  Differentiation mirrored = *how;
  mirrored.transposed = !how->transposed;
  std::vector<Expr> operands = node_->operands;
  if (how->mixed) operands[0] = operands[0].T();
  return make(std::move(mirrored), std::move(operands), node_->grid);
}

}  // namespace outboard::pde
