#include <utility>

#include "pde/nodes.hpp"
#include "pde/weights.hpp"
#include "support/error.hpp"

namespace outboard::pde {
namespace {

using namespace detail;

enum class Stencil : std::uint8_t { usual, centred };

Expr differentiate(const Expr& operand, Axis axis, const DerivativeOptions& options,
                   const Location& where, Stencil stencil = Stencil::usual) {
  const Node& node = node_of(operand);
  const bool in_time = axis == Axis::time;
  if (!in_time && node.grid && spatial_number(axis) >= node.grid->shape.size()) {
    fail(Error::Kind::value, where, "a grid of {} dimensions has no {} to differentiate along.",
         node.grid->shape.size(), name_of(axis));
  }
  const int derivative = options.deriv_order;
  const int order =
      options.fd_order.value_or((in_time ? node.time_order : node.space_order).value_or(2));
  if (derivative < 0 || derivative > max_order || order < 0 || order > max_order) {
    fail(Error::Kind::value, where,
         "deriv_order is {} and fd_order is {}, but both must be from 0 to {}.", derivative, order,
         max_order);
  }
  if (derivative == 0) return operand;
  const bool forward = derivative == 1 && (order == 1 || (order == 2 && stencil == Stencil::usual));
  const int radius = order / 2;
  if (!forward && 2 * radius < derivative) {
    fail(Error::Kind::value, where,
         "derivative {} along {} of {} needs an order of at least {}, not {}.\n"
         "Raise {} of every field in it, or pass fd_order to Derivative.",
         derivative, name_of(axis), operand.str(), derivative + derivative % 2 * (derivative > 1),
         order, in_time ? "time_order" : "space_order");
  }
  const int first = forward ? 0 : -radius;
  std::vector<Rational> nodes;
  for (int offset = first; offset <= (forward ? 1 : radius); ++offset) nodes.emplace_back(offset);
  return make(Difference{axis, derivative, first, difference_weights(derivative, nodes)},
              {operand});
}

Expr along(const Expr& operand, const Dimension& dimension, const DerivativeOptions& options,
           const Location& where) {
  if (node_of(operand).grid && node_of(operand).grid != node_of(dimension).grid) {
    fail(Error::Kind::value, where, "Derivative: {} and {} belong to different grids.",
         operand.str(), dimension.name());
  }
  // A formula with no grid of its own takes the dimension's.
  const Expr anchored = node_of(operand).grid ? operand : operand.subs(dimension, dimension);
  return differentiate(anchored, axis_of(dimension), options, where);
}

Expr centred(const Expr& operand, Axis axis, const Location& where) {
  return differentiate(operand, axis, {}, where, Stencil::centred);
}

}  // namespace

Derivative::Derivative(const Expr& operand, const Dimension& dimension,
                       const DerivativeOptions& options, const Location& where)
    : Expr(along(operand, dimension, options, where)) {}

Expr Expr::dt(const Location& where) const { return differentiate(*this, Axis::time, {1}, where); }
Expr Expr::dx(const Location& where) const { return differentiate(*this, Axis::x, {1}, where); }
Expr Expr::dy(const Location& where) const { return differentiate(*this, Axis::y, {1}, where); }
Expr Expr::dz(const Location& where) const { return differentiate(*this, Axis::z, {1}, where); }
Expr Expr::dt2(const Location& where) const { return differentiate(*this, Axis::time, {2}, where); }
Expr Expr::dx2(const Location& where) const { return differentiate(*this, Axis::x, {2}, where); }
Expr Expr::dy2(const Location& where) const { return differentiate(*this, Axis::y, {2}, where); }
Expr Expr::dz2(const Location& where) const { return differentiate(*this, Axis::z, {2}, where); }
Expr Expr::dtc(const Location& where) const { return centred(*this, Axis::time, where); }
Expr Expr::dxc(const Location& where) const { return centred(*this, Axis::x, where); }
Expr Expr::dyc(const Location& where) const { return centred(*this, Axis::y, where); }
Expr Expr::dzc(const Location& where) const { return centred(*this, Axis::z, where); }

Expr Expr::laplace(const Location& where) const {
  if (!node_->grid) return 0;
  Expr sum = dx2(where);
  for (std::size_t number = 1; number < node_->grid->shape.size(); ++number) {
    sum = sum + differentiate(*this, spatial_axis(number), {2}, where);
  }
  return sum;
}

}  // namespace outboard::pde
