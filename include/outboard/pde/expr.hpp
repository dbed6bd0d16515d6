#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "outboard/error.hpp"

namespace outboard::pde {

namespace detail {
struct Node;
struct Internals;
}  // namespace detail

class Dimension;

/// A real-valued formula over fields, constants and dimensions. Immutable and cheap to copy.
class Expr {
 public:
  Expr(double value);  // implicit: numbers are expressions

  /// Derivatives, at the lowest order among the fields inside. At order 1 or 2, a first derivative
  /// is the forward difference; otherwise differences are centred.
  [[nodiscard]] Expr dt(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dt2(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dx(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dy(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dz(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dx2(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dy2(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dz2(const Location& where = Location::current()) const;
  [[nodiscard]] Expr laplace(const Location& where = Location::current()) const;
  /// First derivatives that are centred at order 2 as well.
  [[nodiscard]] Expr dtc(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dxc(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dyc(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dzc(const Location& where = Location::current()) const;

  /// The formula with `index` in place of a dimension: `u.subs(x, x + 1)` is u's next node.
  [[nodiscard]] Expr subs(const Dimension& dimension, const Expr& index) const;

  /// The formula as text, for people.
  [[nodiscard]] std::string str() const;

 protected:
  explicit Expr(std::shared_ptr<const detail::Node> node) : node_(std::move(node)) {}

 private:
  friend struct detail::Internals;
  std::shared_ptr<const detail::Node> node_;
};

/// An axis of a grid, or time. In a formula it is the integer index along that axis.
class Dimension : public Expr {
 public:
  [[nodiscard]] std::string name() const;
  /// The distance between nodes; for time, the `dt` given to `apply`.
  [[nodiscard]] Expr spacing() const;

 private:
  friend struct detail::Internals;
  using Expr::Expr;
};

/// A scalar that can change between runs without compiling again. Copies share the value.
class Constant : public Expr {
 public:
  explicit Constant(std::string name, double value = 0);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] double& data() const;
};

struct DerivativeOptions {
  int deriv_order = 1;
  std::optional<int> fd_order{};  ///< By default, the lowest order among the fields inside.
};

/// A finite difference with exact weights, over `fd_order / 2` nodes each way. As with `dx`, a
/// first derivative of order 1 or 2 is the forward difference.
class Derivative : public Expr {
 public:
  Derivative(const Expr& operand, const Dimension& dimension, const DerivativeOptions& options = {},
             const Location& where = Location::current());
};

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);

Expr pow(const Expr& base, const Expr& exponent);
Expr sqrt(const Expr& a);
Expr exp(const Expr& a);
Expr log(const Expr& a);
Expr sin(const Expr& a);
Expr cos(const Expr& a);
Expr tan(const Expr& a);
Expr tanh(const Expr& a);
Expr Abs(const Expr& a);
Expr Min(const Expr& a, const Expr& b);
Expr Max(const Expr& a, const Expr& b);

/// The value of `target`, one element of a field, that makes `expression` zero.
/// The expression must be linear in the target.
Expr solve(const Expr& expression, const Expr& target, const Location& where = Location::current());

}  // namespace outboard::pde
