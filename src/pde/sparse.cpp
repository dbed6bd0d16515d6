#include "outboard/pde/sparse.hpp"

#include <algorithm>
#include <utility>

#include "pde/nodes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::pde {
namespace {

using namespace detail;
using Positions = std::vector<std::vector<double>>;

template <class T>
void store(const Positions& positions, const View<T>& view) {
  T* next = view.data();
  for (const std::vector<double>& position : positions) {
    next = std::ranges::transform(position, next, [](double x) { return static_cast<T>(x); }).out;
  }
}

Footprint footprint_of(const std::string& title, Interpolation interpolation, std::optional<int> r,
                       const Location& where) {
  const bool linear = interpolation == Interpolation::linear;
  const int radius = r.value_or(linear ? 1 : 4);
  if (linear ? radius != 1 : radius < 2 || radius > 10) {
    fail(Error::Kind::value, where,
         "{}: r is {}, but must be 1 for linear interpolation, and from 2 to 10 for sinc.", title,
         radius);
  }
  return {interpolation, radius};
}

FieldDescription at_points(std::string name, const Grid& grid, const SparseFunctionOptions& options,
                           const Location& where) {
  const Positions& positions = options.coordinates;
  const std::string title = "sparse function " + in_quotes(name);
  const std::int64_t npoint = options.npoint == 0 ? std::ssize(positions) : options.npoint;
  if (npoint < 0 || (!positions.empty() && std::ssize(positions) != npoint)) {
    fail(Error::Kind::value, where, "{}: npoint is {}, but coordinates holds {} points.", title,
         npoint, positions.size());
  }
  for (std::size_t point = 0; point < positions.size(); ++point) {
    if (std::ssize(positions[point]) == grid.dim()) continue;
    fail(Error::Kind::value, where, "{}: point {} has {} coordinates, but the grid has {} axes.",
         title, point, positions[point].size(), grid.dim());
  }
  const std::vector<Axis> axes{Axis(Axis::Kind::point), Axis(Axis::Kind::component)};
  auto coordinates = std::make_shared<const Field>(
      FieldDescription{
          name + "_coords", Internals::data(grid), axes, {npoint, grid.dim()}, grid.dtype()},
      where);
  const Function table = Internals::function(current_element(coordinates));
  if (!positions.empty() && grid.dtype() == DType::float32) store(positions, table.data<float>());
  if (!positions.empty() && grid.dtype() == DType::float64) store(positions, table.data<double>());
  return {.name = std::move(name),
          .grid = Internals::data(grid),
          .axes = {axes[0]},
          .shape = {npoint},
          .dtype = grid.dtype(),
          .coordinates = std::move(coordinates),
          .footprint = footprint_of(title, options.interpolation, options.r, where)};
}

FieldDescription over_steps(std::string name, const Grid& grid,
                            const SparseTimeFunctionOptions& options, const Location& where) {
  FieldDescription field =
      at_points(std::move(name), grid,
                {options.npoint, options.coordinates, options.interpolation, options.r}, where);
  const std::string title = "sparse function " + in_quotes(field.name);
  if (options.nt < 1) {
    fail(Error::Kind::value, where, "{}: nt is {}, but must be at least 1.", title, options.nt);
  }
  if (options.time_order && (*options.time_order < 0 || *options.time_order > max_order)) {
    fail(Error::Kind::value, where, "{}: time_order is {}, but must be from 0 to {}.", title,
         *options.time_order, max_order);
  }
  const Dimension time = options.time_dim.value_or(Internals::dimension(Axis::time, field.grid));
  if (!is_temporal(axis_of(time)) || node_of(time).grid != field.grid) {
    fail(Error::Kind::value, where,
         "{}: time_dim is {}, but must be its grid's time or a ConditionalDimension of that.",
         title, time.name());
  }
  field.axes.insert(field.axes.begin(), axis_of(time));
  field.shape.insert(field.shape.begin(), options.nt);
  field.time_order = options.time_order;
  return field;
}

}  // namespace

SparseFunction::SparseFunction(std::string name, const Grid& grid,
                               const SparseFunctionOptions& options, const Location& where)
    : Function(current_element(std::make_shared<const Field>(
          at_points(std::move(name), grid, options, where), where))) {}

SparseTimeFunction::SparseTimeFunction(std::string name, const Grid& grid,
                                       const SparseTimeFunctionOptions& options,
                                       const Location& where)
    : SparseFunction(current_element(std::make_shared<const Field>(
          over_steps(std::move(name), grid, options, where), where))) {}

std::int64_t SparseFunction::npoint() const { return shape().back(); }
std::int64_t SparseTimeFunction::nt() const { return shape().front(); }

Function SparseFunction::coordinates() const {
  return Internals::function(current_element(field_of(*this)->coordinates));
}

std::vector<Eq> SparseFunction::inject(const Expr& field, const Expr& expr,
                                       const Location& where) const {
  return inject(std::vector{field}, expr, {}, where);
}

std::vector<Eq> SparseFunction::inject(const std::vector<Expr>& fields, const Expr& expr,
                                       const InjectOptions& options, const Location& where) const {
  return inject(fields, std::vector(fields.size(), expr), options, where);
}

std::vector<Eq> SparseFunction::inject(const std::vector<Expr>& fields,
                                       const std::vector<Expr>& exprs, const InjectOptions& options,
                                       const Location& where) const {
  if (fields.size() != exprs.size()) {
    fail(Error::Kind::value, where,
         "inject has {} fields but {} formulas.\nGive one formula for all, or one for each.",
         fields.size(), exprs.size());
  }
  std::vector<Eq> equations;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    require_element(fields[i], "the field of inject", where);
    equations.push_back(Internals::eq({{Equation::Kind::inject,
                                        fields[i],
                                        exprs[i],
                                        where,
                                        options.implicit_dims,
                                        {},
                                        true,
                                        field_of(*this)}}));
  }
  return equations;
}

std::vector<Eq> SparseFunction::interpolate(const Expr& expr, const Location& where) const {
  return interpolate(expr, InterpolateOptions(), where);
}

std::vector<Eq> SparseFunction::interpolate(const Expr& expr, const InterpolateOptions& options,
                                            const Location& where) const {
  return {Internals::eq({{Equation::Kind::interpolate,
                          *this,
                          expr,
                          where,
                          options.implicit_dims,
                          {},
                          options.increment,
                          field_of(*this)}})};
}

}  // namespace outboard::pde
