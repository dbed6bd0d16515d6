#pragma once

#include <memory>
#include <vector>

#include "analysis/ranges.hpp"
#include "ir/build.hpp"
#include "pde/parameters.hpp"

namespace outboard::pde::detail {

inline ir::Expr literal(double value) {
  return ir::constant(ir::Value::of_real(value, ir::Type::f64));
}

/// A sparse function that is injected or interpolated, and the positions of its points.
struct PointSet {
  FieldPointer points;
  FieldPointer coordinates;
};

/// Raises an error unless every point lies in the grid, to within rounding.
void check_inside(const Field& points, const Field& coordinates, const Location& where);

/// One of the nodes that a point is tied to.
struct Corner {
  ir::Expr point;
  std::vector<ir::Expr> node;
  ir::Expr weight;
};

/// Tables that tie a sparse function's points to the values at a site, which the program itself
/// fills from the coordinates. Each point has a box of corners. Near an edge the box slides inside
/// the grid, and the corners that the point does not reach weigh nothing.
class PointTables {
 public:
  PointTables(const FieldPointer& points, const Site& site, Parameters& parameters,
              ir::Body& setup);

  [[nodiscard]] bool serve(const FieldPointer& points, const Site& site) const;
  [[nodiscard]] const ir::Expr& count() const { return count_; }
  /// The box's size along each axis.
  [[nodiscard]] const std::vector<int>& widths() const { return widths_; }
  [[nodiscard]] int corners_each() const;

  /// A corner of a point, given its place in the box. Records the bounds of what it loads.
  /// Along a periodic axis the node is not yet wrapped.
  Corner corner(const ir::Expr& point, const std::vector<ir::Expr>& place,
                analysis::Intervals& bounds) const;
  /// The place of a corner from its number, in C order.
  [[nodiscard]] std::vector<ir::Expr> place_of(const ir::Expr& number) const;

  /// The same from a second table, with a row for each corner of each point, so that the node is
  /// itself a load and corners can be binned one by one.
  Corner listed_corner(const ir::Expr& row, ir::Body& setup, analysis::Intervals& bounds);

 private:
  std::shared_ptr<const GridData> grid_;
  FieldPointer points_;
  Site site_;
  int radius_;
  ir::Expr count_;
  std::vector<ir::Expr> sizes_;
  std::vector<int> widths_;
  ir::Symbol cells_{"cell", ir::Type::i64};
  ir::Symbol factors_;
  ir::Symbol nodes_{"node", ir::Type::i64};
  ir::Symbol weights_;
  bool listed_ = false;
};

}  // namespace outboard::pde::detail
