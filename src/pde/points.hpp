#pragma once

#include <memory>
#include <vector>

#include "analysis/ranges.hpp"
#include "pde/lower_formula.hpp"

namespace outboard::pde::detail {

/// Raises an error unless every point of a sparse function lies in its grid, to within rounding.
void check_inside(const Field& points, const Location& where);

/// One corner of a point's cell.
struct Corner {
  ir::Expr point;
  std::vector<ir::Expr> node;
  ir::Expr weight;
};

/// Tables that tie a sparse function's points to the grid, which the program itself fills from
/// the coordinates. A point on the last node belongs to the cell before it, so every corner is a
/// node of the grid.
class PointTables {
 public:
  PointTables(const std::shared_ptr<const Field>& points, Parameters& parameters, ir::Body& setup);

  [[nodiscard]] const ir::Expr& count() const { return count_; }
  [[nodiscard]] int corners_each() const;

  /// A corner of a point, where both may be any expressions. Records the bounds of what it loads.
  Corner corner(const ir::Expr& point, const ir::Expr& number, analysis::Intervals& bounds) const;

  /// The same from a second table, with a row for each corner of each point, so that the node is
  /// itself a load and corners can be binned one by one.
  Corner listed_corner(const ir::Expr& row, ir::Body& setup, analysis::Intervals& bounds);

 private:
  std::shared_ptr<const GridData> grid_;
  ir::Expr count_;
  ir::Symbol cells_{"cell", ir::Type::i64};
  ir::Symbol fractions_;
  ir::Symbol nodes_{"node", ir::Type::i64};
  ir::Symbol weights_;
  bool listed_ = false;
};

}  // namespace outboard::pde::detail
