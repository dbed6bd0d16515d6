#include "outboard/pde/grid.hpp"

#include <algorithm>
#include <cmath>

#include "pde/nodes.hpp"
#include "support/error.hpp"

namespace outboard::pde {
namespace {

using namespace detail;

std::vector<double> per_axis(const std::vector<double>& given, std::size_t axes, double usual,
                             std::string_view name, const Location& where) {
  if (given.empty()) return std::vector<double>(axes, usual);
  if (given.size() != axes) {
    fail(Error::Kind::value, where, "Grid: shape has {} axes, but {} has {}.", axes, name,
         given.size());
  }
  for (const double value : given) {
    if (!std::isfinite(value)) fail(Error::Kind::value, where, "Grid: {} holds {}.", name, value);
  }
  return given;
}

GridData checked(const GridOptions& options, const Location& where) {
  const std::size_t axes = options.shape.size();
  if (axes < 1 || axes > 3) {
    fail(Error::Kind::value, where, "Grid: shape has {} axes, but a grid has 1 to 3.", axes);
  }
  GridData grid{options.shape,
                per_axis(options.extent, axes, 1, "extent", where),
                per_axis(options.origin, axes, 0, "origin", where),
                {},
                options.dtype,
                options.periodic.empty() ? std::vector<bool>(axes) : options.periodic};
  if (grid.periodic.size() != axes) {
    fail(Error::Kind::value, where, "Grid: shape has {} axes, but periodic has {}.", axes,
         grid.periodic.size());
  }
  if (grid.dtype != DType::float32 && grid.dtype != DType::float64) {
    fail(Error::Kind::type, where,
         "Grid: dtype must be float32 or float64.\nA field on it may have int32 of its own.");
  }
  for (std::size_t i = 0; i < axes; ++i) {
    if (grid.shape[i] < 1 || grid.extent[i] <= 0) {
      fail(Error::Kind::value, where,
           "Grid: along {} the shape is {} and the extent is {}, but both must be positive.",
           name_of(spatial_axis(i)), grid.shape[i], grid.extent[i]);
    }
    const std::int64_t cells = grid.shape[i] - (grid.periodic[i] ? 0 : 1);
    grid.spacing.push_back(grid.extent[i] / static_cast<double>(std::max<std::int64_t>(cells, 1)));
  }
  return grid;
}

}  // namespace

Grid::Grid(const GridOptions& options, const Location& where)
    : data_(std::make_shared<const GridData>(checked(options, where))) {}

int Grid::dim() const { return static_cast<int>(data_->shape.size()); }
const std::vector<std::int64_t>& Grid::shape() const { return data_->shape; }
const std::vector<double>& Grid::extent() const { return data_->extent; }
const std::vector<double>& Grid::origin() const { return data_->origin; }
const std::vector<double>& Grid::spacing() const { return data_->spacing; }
DType Grid::dtype() const { return data_->dtype; }
const std::vector<bool>& Grid::periodic() const { return data_->periodic; }

std::vector<Dimension> Grid::dimensions() const {
  std::vector<Dimension> dimensions;
  for (int i = 0; i < dim(); ++i) {
    dimensions.push_back(Internals::dimension(spatial_axis(i), data_));
  }
  return dimensions;
}

Dimension Grid::time_dim() const { return Internals::dimension(Axis::time, data_); }
Dimension Grid::stepping_dim() const { return time_dim(); }

SubDomain Grid::interior() const {
  std::vector<SubDomain::Range> ranges;
  for (const bool wraps : periodic()) {
    ranges.push_back(wraps ? SubDomain::all() : SubDomain::middle(1, 1));
  }
  return SubDomain(ranges);
}

}  // namespace outboard::pde
