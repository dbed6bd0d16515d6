#include "pde/points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>

#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::pde::detail {
namespace {

using ir::OpCode;
using ir::Type;

template <class T>
void check_inside_as(const Field& points, const Field& coordinates, const Location& where) {
  const GridData& grid = *points.grid;
  const std::size_t axes = grid.shape.size();
  std::array<double, 3> ends{};
  for (std::size_t i = 0; i < axes; ++i) ends[i] = grid.origin[i] + grid.extent[i];
  const auto* first = reinterpret_cast<const T*>(coordinates.origin().get());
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
           join(std::span(ends).first(axes), ", ", number));
    }
  }
}

ir::Expr real(const ir::Expr& value) { return ir::convert(value, Type::f64); }

/// A sinc in a Kaiser window, with the window's parameter for each radius from Hicks (2002).
/// Adds to `before` what computes the window.
ir::Expr windowed_sinc(const ir::Expr& distance, int radius, ir::Body& before) {
  constexpr std::array parameters{2.94, 4.53, 4.14, 5.26, 6.40, 7.51, 8.56, 9.56, 10.64};
  const double peak = parameters.at(radius - 2);
  const ir::Expr inside = literal(1) - distance * distance / literal(radius * radius);
  // The Bessel function I0 by its series, in a loop because written out it is slow to compile.
  constexpr int terms = 28;
  const ir::Symbol series("series", Type::f64);
  const ir::Symbol done("done", Type::i64);
  const ir::Expr window = ir::load(series, {});
  const ir::Expr term = real(terms - ir::Expr(done));
  const ir::Expr next = literal(1) + window * inside * literal(peak * peak / 4) / (term * term);
  ir::append(before, {ir::Alloc{{series, {}}}, ir::Store{series, {}, literal(1)},
                      ir::For{{done, 0, terms}, {ir::Store{series, {}, next}}}});
  const ir::Expr angle = literal(std::numbers::pi) * distance;
  const ir::Expr sinc =
      ir::select(ir::equal(distance, literal(0)), literal(1), ir::op(OpCode::sin, {angle}) / angle);
  return ir::select(ir::less(literal(0), inside),
                    sinc * window / literal(std::cyl_bessel_i(0.0, peak)), literal(0));
}

/// A node's share of a point that is `distance` cells away along one axis.
ir::Expr share(const ir::Expr& distance, const Footprint& footprint, ir::Body& before) {
  if (footprint.interpolation == Interpolation::sinc) {
    return windowed_sinc(distance, footprint.radius, before);
  }
  return ir::max(literal(1) - ir::op(OpCode::abs, {distance}), literal(0));
}

}  // namespace

void check_inside(const Field& points, const Field& coordinates, const Location& where) {
  if (coordinates.dtype == DType::float32)
    return check_inside_as<float>(points, coordinates, where);
  check_inside_as<double>(points, coordinates, where);
}

PointTables::PointTables(const FieldPointer& points, const Site& site, Parameters& parameters,
                         ir::Body& setup)
    : grid_(parameters.actual(points)->grid),
      points_(points),
      site_(site),
      radius_(parameters.actual(points)->footprint.radius),
      count_(parameters.buffer(points->coordinates).shape[0]),
      factors_("factor", grid_->type()),
      weights_("weight", grid_->type()) {
  const ir::Symbol coordinates = parameters.buffer(points->coordinates).symbol;
  const ir::Symbol point("p", Type::i64);
  ir::Body locate;
  for (int i = 0; i < std::ssize(grid_->shape); ++i) {
    const Axis axis = spatial_axis(i);
    const bool wraps = grid_->wraps(axis);
    const ir::Expr size = sizes_.emplace_back(parameters.size(axis));
    const int width = widths_.emplace_back(
        wraps ? 2 * radius_ : std::min<std::int64_t>(2L * radius_, grid_->shape[i]));
    const ir::Expr distance = real(ir::load(coordinates, {point, i})) - parameters.origin(axis);
    const ir::Expr cells =
        ir::clamp(distance / parameters.spacing(axis), real(0), real(wraps ? size : size - 1));
    const ir::Symbol place("place", Type::f64);
    const ir::Symbol cell("cell", Type::i64);
    const ir::Symbol k("k", Type::i64);
    const ir::Expr first = ir::cast(ir::op(OpCode::floor, {place}), Type::i64) - (radius_ - 1);
    ir::Body weigh;
    const ir::Expr factor =
        share(place - real(cell + k), parameters.actual(points)->footprint, weigh);
    weigh.emplace_back(ir::Store{factors_, {point, i, k}, ir::convert(factor, grid_->type())});
    ir::append(locate, {ir::Let{place, cells - literal(site[axis].value_or(0))},
                        ir::Let{cell, wraps ? first : ir::clamp(first, 0, size - width)},
                        ir::Store{cells_, {point, i}, cell}, ir::For{{k, 0, width}, weigh}});
  }
  const ir::Expr axes = std::ssize(grid_->shape);
  ir::append(setup, {ir::Alloc{{cells_, {count_, axes}}},
                     ir::Alloc{{factors_, {count_, axes, 2 * radius_}}},
                     ir::For{{point, 0, count_}, locate}});
}

bool PointTables::serve(const FieldPointer& points, const Site& site) const {
  const auto agree = [&](const Site& a, const Site& b) {
    return std::ranges::all_of(a, [&](auto& at) { return b[at.first].value_or(0) == at.second; });
  };
  return points == points_ && agree(site, site_) && agree(site_, site);
}

int PointTables::corners_each() const {
  return std::accumulate(widths_.begin(), widths_.end(), 1, std::multiplies());
}

std::vector<ir::Expr> PointTables::place_of(const ir::Expr& number) const {
  std::vector<ir::Expr> place;
  int stride = corners_each();
  for (const int width : widths_) {
    stride /= width;
    place.push_back(ir::floor_mod(ir::floor_div(number, stride), width));
  }
  return place;
}

Corner PointTables::corner(const ir::Expr& point, const std::vector<ir::Expr>& place,
                           analysis::Intervals& bounds) const {
  Corner corner{point, {}, ir::real(1, grid_->type())};
  for (int i = 0; i < std::ssize(place); ++i) {
    const ir::Expr cell = ir::load(cells_, {point, i});
    const std::int64_t count = grid_->shape[i];
    bounds[cell] = grid_->periodic[i] ? analysis::Interval{-radius_, count - radius_ + 1}
                                      : analysis::Interval{0, count - widths_[i]};
    corner.node.push_back(cell + place[i]);
    corner.weight = corner.weight * ir::load(factors_, {point, i, place[i]});
  }
  return corner;
}

Corner PointTables::listed_corner(const ir::Expr& row, ir::Body& setup,
                                  analysis::Intervals& bounds) {
  const int axes = static_cast<int>(grid_->shape.size());
  if (!std::exchange(listed_, true)) {
    const ir::Symbol each("corner", Type::i64);
    analysis::Intervals unused;
    const Corner found = corner(ir::floor_div(each, corners_each()), place_of(each), unused);
    ir::Body list{ir::Store{weights_, {each}, found.weight}};
    for (int i = 0; i < axes; ++i) {
      const ir::Expr& node = found.node[i];
      list.emplace_back(
          ir::Store{nodes_, {each, i}, grid_->periodic[i] ? ir::floor_mod(node, sizes_[i]) : node});
    }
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
