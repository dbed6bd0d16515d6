#include "outboard/pde/tensor.hpp"

#include <algorithm>
#include <utility>

#include "pde/substitution.hpp"
#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::pde {
namespace {

using namespace detail;

template <class Self>
Self shaped_like(const Components<Self>& model, const std::vector<Expr>& components) {
  if constexpr (std::is_same_v<Self, Vector>) {
    return Vector(components);
  } else {
    return Tensor(model.rows(), model.columns(), components);
  }
}

/// A diagonal tensor's zeros would otherwise be terms of every product.
Expr add_product(const Expr& sum, const Expr& a, const Expr& b) {
  if (a.number() == 0 || b.number() == 0) return sum;
  return sum.number() == 0 ? a * b : sum + a * b;
}

template <class A, class B>
std::vector<Expr> matrix_product(const Components<A>& a, const Components<B>& b) {
  if (a.columns() != b.rows()) {
    fail(Error::Kind::value, {}, "a {} by {} matrix cannot multiply a {} by {} one.", a.rows(),
         a.columns(), b.rows(), b.columns());
  }
  std::vector<Expr> result;
  for (int i = 0; i < a.rows(); ++i) {
    for (int j = 0; j < b.columns(); ++j) {
      Expr sum = 0;
      for (int k = 0; k < a.columns(); ++k) {
        sum = add_product(sum, a.components()[i * a.columns() + k],
                          b.components()[k * b.columns() + j]);
      }
      result.push_back(sum);
    }
  }
  return result;
}

template <class Self>
Self solve_each(const Self& expression, const Self& target, const Location& where) {
  if (expression.rows() != target.rows() || expression.columns() != target.columns()) {
    fail(Error::Kind::value, where,
         "solve: the expression is {} by {}, but the target is {} by {}.", expression.rows(),
         expression.columns(), target.rows(), target.columns());
  }
  std::vector<Expr> solutions;
  for (const Expr& unknown : target.components()) {
    const Expr& formula = expression.components()[solutions.size()];
    solutions.push_back(unknown.number() == 0 ? unknown : solve(formula, unknown, where));
  }
  return shaped_like(target, solutions);
}

}  // namespace

template <class Self>
Components<Self>::Components(int rows, int columns, std::vector<Expr> components,
                             const Location& where)
    : rows_(rows), components_(std::move(components)) {
  if (rows < 1 || columns < 1 || std::int64_t{rows} * columns != std::ssize(components_)) {
    fail(Error::Kind::value, where,
         "{} components do not fill {} rows and {} columns, of which there must be at least one.",
         components_.size(), rows, columns);
  }
}

template <class Self>
Self Components<Self>::map(const std::function<Expr(const Expr&)>& change) const {
  std::vector<Expr> changed = components_;
  std::ranges::transform(changed, changed.begin(), change);
  return shaped_like(*this, changed);
}

template <class Self>
Self Components<Self>::zip(const Self& other,
                           const std::function<Expr(const Expr&, const Expr&)>& join) const {
  if (rows() != other.rows() || columns() != other.columns()) {
    fail(Error::Kind::value, {}, "a {} by {} matrix and a {} by {} one have different shapes.",
         rows(), columns(), other.rows(), other.columns());
  }
  std::vector<Expr> joined = components_;
  std::ranges::transform(joined, other.components(), joined.begin(), join);
  return shaped_like(*this, joined);
}

template <class Self>
Self Components<Self>::filled(const Expr& value) const {
  return map([&](const Expr& /*component*/) { return value; });
}

template <class Self>
Self Components<Self>::derivative(std::string_view name, const Location& where) const {
  return map([&](const Expr& component) { return component.derivative(name, where); });
}

template <class Self>
Self Components<Self>::with(const DerivativeOptions& options, const Location& where) const {
  return map([&](const Expr& component) { return component.with(options, where); });
}

template <class Self>
Self Components<Self>::subs(const Expr& old, const Expr& replacement, const Location& where) const {
  return map([&](const Expr& component) { return component.subs(old, replacement, where); });
}

template <class Self>
Self Components<Self>::forward() const {
  return map([](const Expr& component) { return later(component, 1); });
}

template <class Self>
Self Components<Self>::backward() const {
  return map([](const Expr& component) { return later(component, -1); });
}

template <class Self>
std::string Components<Self>::str() const {
  std::vector<std::string> lines;
  for (int row = 0; row < rows_; ++row) {
    const std::string line = join(std::span(components_).subspan(row * columns(), columns()), ", ",
                                  [](const Expr& component) { return component.str(); });
    lines.push_back(std::is_same_v<Self, Vector> ? line : fmt::format("[{}]", line));
  }
  return fmt::format("[{}]", join(lines, ", "));
}

template class Components<Vector>;
template class Components<Tensor>;

Vector::Vector(const std::vector<Expr>& components, const Location& where)
    : Components(static_cast<int>(components.size()), 1, components, where) {}

Expr Vector::operator[](int index) const {
  if (index < 0 || index >= rows()) {
    fail(Error::Kind::index, {}, "a vector of {} has no component {}.", rows(), index);
  }
  return components()[index];
}

Vector Vector::laplace(const Location& where) const {
  return map([&](const Expr& component) { return component.laplace(where); });
}

Expr Vector::dot(const Vector& other, const Location& where) const {
  if (rows() != other.rows()) {
    fail(Error::Kind::value, where, "dot: one vector has {} components, and the other {}.", rows(),
         other.rows());
  }
  return matrix_product(transpose(false), other)[0];
}

Tensor Vector::transpose(bool inner) const {
  return Tensor(rows(), 1, components()).transpose(inner);
}

Tensor Vector::T() const { return transpose(); }

Tensor::Tensor(int rows, int columns, std::vector<Expr> components, const Location& where)
    : Components(rows, columns, std::move(components), where) {}

Expr Tensor::operator()(int row, int column, const Location& where) const {
  if (row < 0 || row >= rows() || column < 0 || column >= columns()) {
    fail(Error::Kind::index, where, "a {} by {} tensor has no component ({}, {}).", rows(),
         columns(), row, column);
  }
  return components()[row * columns() + column];
}

Tensor Tensor::transpose(bool inner) const {
  std::vector<Expr> swapped;
  for (int j = 0; j < columns(); ++j) {
    for (int i = 0; i < rows(); ++i) swapped.push_back(inner ? (*this)(i, j).T() : (*this)(i, j));
  }
  return {columns(), rows(), std::move(swapped)};
}

Vector Tensor::diagonal() const {
  std::vector<Expr> components;
  for (int i = 0; i < std::min(rows(), columns()); ++i) components.push_back((*this)(i, i));
  return Vector(components);
}

Expr Tensor::trace() const {
  Expr sum = (*this)(0, 0);
  for (int i = 1; i < std::min(rows(), columns()); ++i) sum = sum + (*this)(i, i);
  return sum;
}

Tensor operator*(const Tensor& a, const Tensor& b) {
  return {a.rows(), b.columns(), matrix_product(a, b)};
}
Vector operator*(const Tensor& a, const Vector& b) { return Vector(matrix_product(a, b)); }
Tensor operator*(const Vector& a, const Tensor& b) {
  return {a.rows(), b.columns(), matrix_product(a, b)};
}

Vector solve(const Vector& expression, const Vector& target, const Location& where) {
  return solve_each(expression, target, where);
}

Tensor solve(const Tensor& expression, const Tensor& target, const Location& where) {
  return solve_each(expression, target, where);
}

}  // namespace outboard::pde
