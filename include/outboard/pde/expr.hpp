#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "outboard/error.hpp"

namespace outboard::pde {

namespace detail {
struct Node;
struct Internals;
}  // namespace detail

class Dimension;
struct DerivativeOptions;

/// Derivatives by their short names, for formulas and for tensors of them. The order is the lowest
/// among the fields inside. At order 1 or 2 a first derivative is one-sided; otherwise differences
/// are centred. A last letter `l` or `r` moves the nodes one to the left or right, and `c` centres
/// them at order 2 as well.
template <class Self>
class Differentiable {
 public:
  // clang-format off
  Self dt(const Location& where = Location::current()) const { return named("dt", where); }
  Self dx(const Location& where = Location::current()) const { return named("dx", where); }
  Self dy(const Location& where = Location::current()) const { return named("dy", where); }
  Self dz(const Location& where = Location::current()) const { return named("dz", where); }
  Self dt2(const Location& where = Location::current()) const { return named("dt2", where); }
  Self dx2(const Location& where = Location::current()) const { return named("dx2", where); }
  Self dy2(const Location& where = Location::current()) const { return named("dy2", where); }
  Self dz2(const Location& where = Location::current()) const { return named("dz2", where); }
  Self dtc(const Location& where = Location::current()) const { return named("dtc", where); }
  Self dxc(const Location& where = Location::current()) const { return named("dxc", where); }
  Self dyc(const Location& where = Location::current()) const { return named("dyc", where); }
  Self dzc(const Location& where = Location::current()) const { return named("dzc", where); }
  Self dtl(const Location& where = Location::current()) const { return named("dtl", where); }
  Self dxl(const Location& where = Location::current()) const { return named("dxl", where); }
  Self dyl(const Location& where = Location::current()) const { return named("dyl", where); }
  Self dzl(const Location& where = Location::current()) const { return named("dzl", where); }
  Self dtr(const Location& where = Location::current()) const { return named("dtr", where); }
  Self dxr(const Location& where = Location::current()) const { return named("dxr", where); }
  Self dyr(const Location& where = Location::current()) const { return named("dyr", where); }
  Self dzr(const Location& where = Location::current()) const { return named("dzr", where); }
  Self dxdy(const Location& where = Location::current()) const { return named("dxdy", where); }
  Self dxdz(const Location& where = Location::current()) const { return named("dxdz", where); }
  Self dydz(const Location& where = Location::current()) const { return named("dydz", where); }
  // clang-format on

 private:
  friend Self;
  template <class>
  friend class Components;
  Differentiable() = default;

  Self named(std::string_view name, const Location& where) const {
    return static_cast<const Self&>(*this).derivative(name, where);
  }
};

/// A real-valued formula over fields, constants and dimensions. Immutable and cheap to copy.
class Expr : public Differentiable<Expr> {
 public:
  Expr(double value);  // implicit: numbers are expressions

  /// Any derivative by its short name, which matches `(d[txyz]([0-9]+|[lrc])?)+`: "dx2dy", "dt3".
  [[nodiscard]] Expr derivative(std::string_view name,
                                const Location& where = Location::current()) const;
  [[nodiscard]] Expr laplace(const Location& where = Location::current()) const;

  /// This derivative with other options, such as `u.dx().with({.fd_order = 2})`. What the options
  /// leave unset stays as it is. It is an error if the formula is not a derivative.
  [[nodiscard]] Expr with(const DerivativeOptions& options,
                          const Location& where = Location::current()) const;
  /// The transpose of a derivative, as a matrix. Any other formula is returned as it is.
  [[nodiscard]] Expr T() const;

  /// The formula with `replacement` in place of a dimension, a spacing, a constant, or one element
  /// of a field. `u.subs(x, x + 1)` and `u.subs(x, x + x.spacing())` are both u's next node.
  [[nodiscard]] Expr subs(const Expr& old, const Expr& replacement,
                          const Location& where = Location::current()) const;

  /// The formula with its differences, averages and solutions written out, for people to read.
  [[nodiscard]] Expr evaluate(const Location& where = Location::current()) const;
  /// The value, if the formula holds nothing but plain numbers.
  [[nodiscard]] std::optional<double> number() const;
  /// The formula as text, for people.
  [[nodiscard]] std::string str() const;

 protected:
  explicit Expr(std::shared_ptr<const detail::Node> node) : node_(std::move(node)) {}

 private:
  friend struct detail::Internals;
  std::shared_ptr<const detail::Node> node_;
};

/// An axis of a grid, time, or an axis of the user's. In a formula it is the integer index.
class Dimension : public Expr {
 public:
  /// An axis of the user's. By default, its size is that of the fields that have it.
  explicit Dimension(std::string name, std::optional<std::int64_t> size = {},
                     const Location& where = Location::current());

  [[nodiscard]] std::string name() const;
  /// The distance between nodes; for time, the `dt` given to `apply`.
  [[nodiscard]] Expr spacing() const;
  /// The nodes along a grid's axis, or the size that a user's axis was given.
  [[nodiscard]] std::optional<std::int64_t> size() const;

 protected:
  explicit Dimension(std::shared_ptr<const detail::Node> node) : Expr(std::move(node)) {}

 private:
  friend struct detail::Internals;
};

struct ConditionalDimensionOptions {
  std::optional<std::int64_t> factor{};  ///< Only multiples of this, numbered 0, 1, 2, ...
  std::optional<Expr> condition{};       ///< Only where this holds: see `Lt` and its like.
};

/// Some of its parent's indices. An equation that involves it runs only at those. If the condition
/// puts a lower bound on the parent, as `Ge(t, 100)` does, the numbering starts there.
class ConditionalDimension : public Dimension {
 public:
  ConditionalDimension(std::string name, const Dimension& parent,
                       const ConditionalDimensionOptions& options,
                       const Location& where = Location::current());
};

/// A scalar that can change between runs without compiling again. Copies share the value.
class Constant : public Expr {
 public:
  explicit Constant(std::string name, double value = 0);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] double& data() const;

 private:
  friend struct detail::Internals;
  explicit Constant(const Expr& use) : Expr(use) {}
};

enum class Side : std::uint8_t { left, centered, right };

struct DerivativeOptions {
  /// By default 1. Zero interpolates.
  std::optional<int> deriv_order{};
  std::optional<int> fd_order{};  ///< By default, the lowest order among the fields inside.
  std::optional<Side> side{};
  /// Where to take it, for any of the axes: `{x + x.spacing() / 2}`. By default, where the left
  /// side of the equation lies.
  std::vector<Expr> x0{};
  /// One for each node, from the lowest. If all are plain numbers, they are divided by the power of
  /// the spacing. One `Function` stands for its values along its last dimension.
  std::vector<Expr> weights{};
};

/// A finite difference with exact weights, over `fd_order / 2` nodes each way. As with `dx`, a
/// first derivative of order 1 or 2 is one-sided.
class Derivative : public Expr {
 public:
  Derivative(const Expr& operand, const Dimension& dimension, const DerivativeOptions& options = {},
             const Location& where = Location::current());
  /// A mixed derivative, with options for each dimension.
  Derivative(const Expr& operand, const std::vector<std::pair<Dimension, DerivativeOptions>>& along,
             const Location& where = Location::current());
};

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);

/// Whether two formulas are written alike, of the same objects. `a + b` and `b + a` are not.
bool identical(const Expr& a, const Expr& b);
/// Equal for identical formulas, within one process.
std::size_t hash(const Expr& formula);

/// The value of `target`, one element of a field, that makes `expression` zero.
/// The expression must be linear in the target.
Expr solve(const Expr& expression, const Expr& target, const Location& where = Location::current());

}  // namespace outboard::pde
