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

FieldDescription at_points(std::string name, const Grid& grid, std::int64_t npoint,
                           const Positions& positions, const Location& where) {
  const std::string title = "field " + in_quotes(name);
  if (npoint == 0) npoint = std::ssize(positions);
  if (npoint < 0 || (!positions.empty() && std::ssize(positions) != npoint)) {
    fail(Error::Kind::value, where, "{}: npoint is {}, but coordinates holds {} points.", title,
         npoint, positions.size());
  }
  for (std::size_t point = 0; point < positions.size(); ++point) {
    if (std::ssize(positions[point]) == grid.dim()) continue;
    fail(Error::Kind::value, where, "{}: point {} has {} coordinates, but the grid has {} axes.",
         title, point, positions[point].size(), grid.dim());
  }
  auto coordinates = std::make_shared<const Field>(FieldDescription{name + "_coords",
                                                                    Internals::data(grid),
                                                                    {Axis::point, Axis::component},
                                                                    {npoint, grid.dim()}},
                                                   where);
  const Function table = Internals::function(current_element(coordinates));
  if (!positions.empty() && grid.dtype() == DType::float32) store(positions, table.data<float>());
  if (!positions.empty() && grid.dtype() == DType::float64) store(positions, table.data<double>());
  return {.name = std::move(name),
          .grid = Internals::data(grid),
          .axes = {Axis::point},
          .shape = {npoint},
          .coordinates = std::move(coordinates)};
}

FieldDescription over_steps(FieldDescription field, std::int64_t nt, const Location& where) {
  if (nt < 1) {
    fail(Error::Kind::value, where, "field {}: nt is {}, but must be at least 1.",
         in_quotes(field.name), nt);
  }
  field.axes.insert(field.axes.begin(), Axis::time);
  field.shape.insert(field.shape.begin(), nt);
  return field;
}

}  // namespace

SparseFunction::SparseFunction(std::string name, const Grid& grid,
                               const SparseFunctionOptions& options, const Location& where)
    : Function(current_element(std::make_shared<const Field>(
          at_points(std::move(name), grid, options.npoint, options.coordinates, where), where))) {}

SparseTimeFunction::SparseTimeFunction(std::string name, const Grid& grid,
                                       const SparseTimeFunctionOptions& options,
                                       const Location& where)
    : SparseFunction(current_element(std::make_shared<const Field>(
          over_steps(at_points(std::move(name), grid, options.npoint, options.coordinates, where),
                     options.nt, where),
          where))) {}

std::int64_t SparseFunction::npoint() const { return shape().back(); }
std::int64_t SparseTimeFunction::nt() const { return shape().front(); }

Function SparseFunction::coordinates() const {
  return Internals::function(current_element(field_of(*this)->coordinates));
}

std::vector<Eq> SparseFunction::inject(const Expr& field, const Expr& expr,
                                       const Location& where) const {
  require_element(field, "the field of inject", where);
  return {Internals::eq({Equation::Kind::inject, field, expr, where, {}, field_of(*this)})};
}

std::vector<Eq> SparseFunction::interpolate(const Expr& expr, const Location& where) const {
  return {Internals::eq({Equation::Kind::interpolate, *this, expr, where, {}, field_of(*this)})};
}

}  // namespace outboard::pde
