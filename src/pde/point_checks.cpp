#include "pde/point_checks.hpp"

#include "ir/build.hpp"
#include "pde/points.hpp"

namespace outboard::pde::detail {
namespace {

using ir::Symbol;

ir::Stmt points_check(const PointSet& set, Parameters parameters) {
  const ir::Buffer coordinates = parameters.buffer(set.coordinates);
  const double epsilon = coordinates.symbol.type() == ir::Type::f32 ? 0x1p-23 : 0x1p-52;
  const Symbol point("point", ir::Type::i64);
  ir::Expr is_inside = ir::boolean(true);
  for (int i = 0; i < std::ssize(parameters.grid()->shape); ++i) {
    const Axis axis = spatial_axis(i);
    const ir::Expr cells = parameters.size(axis) - (parameters.grid()->wraps(axis) ? 0 : 1);
    const ir::Expr begin = parameters.origin(axis);
    const ir::Expr end = begin + parameters.spacing(axis) * ir::convert(cells, ir::Type::f64);
    const ir::Expr slack = literal(8 * epsilon) * ir::max(ir::op(ir::OpCode::abs, {begin}),
                                                          ir::op(ir::OpCode::abs, {end}));
    const ir::Expr at = ir::convert(ir::load(coordinates.symbol, {point, i}), ir::Type::f64);
    is_inside = is_inside && ir::at_most(begin - slack, at) && ir::at_most(at, end + slack);
  }
  const std::string message = "point {} of " + set.points->title() + " lies outside the grid.";
  return ir::For{{point, 0, coordinates.shape[0]}, {ir::Check{is_inside, message, {point}}}};
}

}  // namespace

ir::Body point_checks(const LoweredOperator& op) {
  ir::Body checks;
  for (const PointSet& set : op.point_sets) checks.push_back(points_check(set, op.parameters));
  return checks;
}

}  // namespace outboard::pde::detail
