#include "pde/points.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::pde::detail {
namespace {

using ir::Type;

template <class T>
void check_inside_as(const Field& points, const Location& where) {
  const GridData& grid = *points.grid;
  const std::size_t axes = grid.shape.size();
  std::vector<double> ends;
  for (std::size_t i = 0; i < axes; ++i) ends.push_back(grid.origin[i] + grid.extent[i]);
  const auto* first = reinterpret_cast<const T*>(points.coordinates->origin().get());
  for (std::int64_t point = 0; point < points.shape.back(); ++point) {
    const std::span position(first + point * axes, axes);
    for (std::size_t i = 0; i < axes; ++i) {
      const double slack = 4.0 * std::numeric_limits<T>::epsilon() *
                           std::max(std::abs(grid.origin[i]), std::abs(ends[i]));
      if (position[i] >= grid.origin[i] - slack && position[i] <= ends[i] + slack) continue;
      const auto number = [](auto value) { return fmt::format("{}", value); };
      fail(Error::Kind::value, where,
           "{}: point {} at ({}) lies outside the grid, which spans ({}) to ({}).\n"
           "Coordinates are in the units of the grid's extent.",
           points.title(), point, join(position, ", ", number), join(grid.origin, ", ", number),
           join(ends, ", ", number));
    }
  }
}

}  // namespace

void check_inside(const Field& points, const Location& where) {
  if (points.grid->dtype == DType::float32) return check_inside_as<float>(points, where);
  check_inside_as<double>(points, where);
}

PointTables::PointTables(const std::shared_ptr<const Field>& points, Parameters& parameters,
                         ir::Body& setup)
    : grid_(points->grid),
      count_(parameters.buffer(points->coordinates).shape[0]),
      fractions_("fraction", grid_->type()),
      weights_("weight", grid_->type()) {
  const ir::Symbol coordinates = parameters.buffer(points->coordinates).symbol;
  const ir::Symbol point("p", Type::i64);
  const auto real = [](const ir::Expr& value) { return ir::convert(value, Type::f64); };
  ir::Body locate;
  for (int i = 0; i < std::ssize(grid_->shape); ++i) {
    const Axis axis = spatial_axis(i);
    const ir::Expr distance = real(ir::load(coordinates, {point, i})) - parameters.origin(axis);
    const ir::Symbol place("place", Type::f64);
    const ir::Symbol cell("cell", Type::i64);
    const ir::Expr last = parameters.size(axis) - 1;
    ir::append(locate,
               {ir::Let{place, ir::clamp(distance / parameters.spacing(axis), real(0), real(last))},
                ir::Let{cell, ir::clamp(ir::cast(place, Type::i64), 0, last - 1)},
                ir::Store{cells_, {point, i}, cell},
                ir::Store{fractions_, {point, i}, ir::convert(place - real(cell), grid_->type())}});
  }
  const std::vector<ir::Expr> shape{count_, std::ssize(grid_->shape)};
  ir::append(setup, {ir::Alloc{{cells_, shape}}, ir::Alloc{{fractions_, shape}},
                     ir::For{{point, 0, count_}, locate}});
}

int PointTables::corners_each() const {
  return 1 << std::ranges::count_if(grid_->shape, [](std::int64_t size) { return size > 1; });
}

Corner PointTables::corner(const ir::Expr& point, const ir::Expr& number,
                           analysis::Intervals& bounds) const {
  const ir::Expr one = ir::real(1, grid_->type());
  Corner corner{point, {}, one};
  int bit = corners_each();
  for (int i = 0; i < std::ssize(grid_->shape); ++i) {
    const ir::Expr cell = ir::load(cells_, {point, i});
    bounds[cell] = {0, std::max<std::int64_t>(grid_->shape[i] - 2, 0)};
    corner.node.push_back(cell);
    if (grid_->shape[i] == 1) continue;
    bit /= 2;
    const ir::Expr upper = ir::floor_mod(ir::floor_div(number, bit), 2);
    const ir::Expr fraction = ir::load(fractions_, {point, i});
    corner.node.back() = cell + upper;
    corner.weight = corner.weight * ir::select(ir::equal(upper, 1), fraction, one - fraction);
  }
  return corner;
}

Corner PointTables::listed_corner(const ir::Expr& row, ir::Body& setup,
                                  analysis::Intervals& bounds) {
  const int axes = static_cast<int>(grid_->shape.size());
  if (!std::exchange(listed_, true)) {
    const ir::Symbol each("corner", Type::i64);
    const Corner found = corner(ir::floor_div(each, corners_each()), each, bounds);
    ir::Body list{ir::Store{weights_, {each}, found.weight}};
    for (int i = 0; i < axes; ++i) list.emplace_back(ir::Store{nodes_, {each, i}, found.node[i]});
    const ir::Expr rows = count_ * corners_each();
    ir::append(setup, {ir::Alloc{{nodes_, {rows, axes}}}, ir::Alloc{{weights_, {rows}}},
                       ir::For{{each, 0, rows}, list}});
  }
  Corner listed{ir::floor_div(row, corners_each()), {}, ir::load(weights_, {row})};
  for (int i = 0; i < axes; ++i) {
    bounds[listed.node.emplace_back(ir::load(nodes_, {row, i}))] = {0, grid_->shape[i] - 1};
  }
  return listed;
}

}  // namespace outboard::pde::detail
