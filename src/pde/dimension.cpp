#include <array>
#include <cmath>
#include <utility>

#include "outboard/pde/maths.hpp"
#include "pde/nodes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::pde {
namespace {

using namespace detail;
using ir::OpCode;

Dimension new_axis(Axis::Kind kind, AxisData data, std::shared_ptr<const GridData> grid = {}) {
  return Internals::dimension({kind, std::make_shared<const AxisData>(std::move(data))},
                              std::move(grid));
}

Dimension users(std::string name, std::optional<std::int64_t> size, const Location& where) {
  if (size && (*size < 1 || static_cast<double>(*size) > max_index)) {
    fail(Error::Kind::value, where, "dimension {}: its size is {}, but must be from 1 to 10^12.",
         in_quotes(name), *size);
  }
  return new_axis(Axis::user, {std::move(name), size});
}

/// The least index of the parent that a condition such as `Ge(parent, 3)` allows.
std::optional<Expr> lower_bound(const Expr& condition, const Axis& parent) {
  const bool strict = applies(condition, OpCode::lt);
  if (!strict && !applies(condition, OpCode::le)) return std::nullopt;
  const Expr& bound = node_of(condition).operands[0];
  const auto* index = as<Index>(node_of(condition).operands[1]);
  if (index == nullptr || index->axis != parent || !node_of(bound).axes.empty()) {
    return std::nullopt;
  }
  return strict ? floor(bound) + 1 : ceiling(bound);
}

Dimension conditional(std::string name, const Dimension& parent,
                      const ConditionalDimensionOptions& options, const Location& where) {
  AxisData data{std::move(name), {}, axis_of(parent), options.factor.value_or(1)};
  if (data.factor < 1 || static_cast<double>(data.factor) > max_index) {
    fail(Error::Kind::value, where, "dimension {}: factor is {}, but must be from 1 to 10^12.",
         in_quotes(data.name), data.factor);
  }
  std::vector<Expr> pending;
  if (options.condition) pending.push_back(*options.condition);
  std::optional<Expr> start;
  while (!pending.empty()) {
    const Expr condition = pending.back();
    pending.pop_back();
    const auto is_known = [&](const Expr& known) { return identical(known, condition); };
    if (applies(condition, OpCode::logical_and)) {
      const std::vector<Expr>& both = node_of(condition).operands;
      pending.push_back(both[1]);
      if (!identical(both[0], both[1])) pending.push_back(both[0]);
    } else if (std::ranges::none_of(data.conditions, is_known)) {
      data.conditions.push_back(condition);
      if (const auto bound = lower_bound(condition, *data.parent)) {
        start = start ? Max(*start, *bound) : *bound;
      }
    }
  }
  data.start = start.value_or(0);
  return new_axis(Axis::conditional, std::move(data), node_of(parent).grid);
}

}  // namespace

std::string detail::name_of(const Axis& axis) {
  constexpr std::array names{"t", "x", "y", "z", "p", "d"};
  return axis.data ? axis.data->name : names.at(static_cast<std::size_t>(axis.kind));
}

Dimension::Dimension(std::string name, std::optional<std::int64_t> size, const Location& where)
    : Dimension(users(std::move(name), size, where)) {}

std::string Dimension::name() const { return name_of(axis_of(*this)); }

Expr Dimension::spacing() const {
  const Axis& axis = axis_of(*this);
  if (axis.kind != Axis::conditional) return make(Spacing{axis}, {}, node_of(*this).grid);
  const Expr step = Internals::dimension(*axis.data->parent, node_of(*this).grid).spacing();
  return axis.data->factor == 1 ? step : static_cast<double>(axis.data->factor) * step;
}

std::optional<std::int64_t> Dimension::size() const {
  const Axis& axis = axis_of(*this);
  if (is_spatial(axis)) return node_of(*this).grid->shape[spatial_number(axis)];
  return axis.data ? axis.data->size : std::nullopt;
}

ConditionalDimension::ConditionalDimension(std::string name, const Dimension& parent,
                                           const ConditionalDimensionOptions& options,
                                           const Location& where)
    : Dimension(conditional(std::move(name), parent, options, where)) {}

}  // namespace outboard::pde
