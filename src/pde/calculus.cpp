#include <utility>

#include "outboard/pde/tensor.hpp"
#include "pde/nodes.hpp"
#include "support/error.hpp"

namespace outboard::pde {
namespace {

using namespace detail;

/// Derivatives along the axes of the grid that some formulas are on.
class Partials {
 public:
  Partials(const char* name, const std::vector<Expr>& formulas, CalculusOptions options,
           const Location& where)
      : name_(name), options_(std::move(options)), where_(where) {
    for (const Expr& formula : formulas) {
      if (node_of(formula).grid) axes_ = Internals::grid(node_of(formula).grid).dimensions();
    }
    if (axes_.empty()) {
      fail(Error::Kind::value, where, "{}: {} is on no grid.\nApply it to a formula with a field.",
           name, formulas[0].str());
    }
    if (options_.shift.size() > 1 && options_.shift.size() != axes_.size()) {
      fail(Error::Kind::value, where, "{}: shift has {} numbers, but the grid has {} axes.", name,
           options_.shift.size(), axes_.size());
    }
  }

  [[nodiscard]] int count() const { return static_cast<int>(axes_.size()); }

  void require_one_each(int components) const {
    if (components == count()) return;
    fail(Error::Kind::value, where_, "{} needs a component for each of the grid's {} axes, not {}.",
         name_, count(), components);
  }

  [[nodiscard]] Expr along(int axis, const Expr& formula, int derivative = 1) const {
    DerivativeOptions options{derivative, options_.order, options_.side};
    const std::vector<double>& shifts = options_.shift;
    const double shift = shifts.empty() ? 0 : shifts[shifts.size() == 1 ? 0 : axis];
    if (shift != 0) options.x0 = {axes_[axis] + shift * axes_[axis].spacing()};
    return Derivative(formula, axes_[axis], options, where_);
  }

  /// The sum over the axes of the derivative of `component(axis)`.
  template <class Component>
  [[nodiscard]] Expr sum(const Component& component, int derivative = 1) const {
    Expr total = along(0, component(0), derivative);
    for (int i = 1; i < count(); ++i) total = total + along(i, component(i), derivative);
    return total;
  }

 private:
  const char* name_;
  CalculusOptions options_;
  const Location& where_;
  std::vector<Dimension> axes_;
};

std::vector<Expr> gradients(const std::vector<Expr>& formulas, const CalculusOptions& options,
                            const Location& where) {
  const Partials partials("grad", formulas, options, where);
  std::vector<Expr> components;
  for (const Expr& formula : formulas) {
    for (int i = 0; i < partials.count(); ++i) components.push_back(partials.along(i, formula));
  }
  return components;
}

}  // namespace

Vector grad(const Expr& scalar, const CalculusOptions& options, const Location& where) {
  return Vector(gradients({scalar}, options, where));
}

Tensor grad(const Vector& vector, const CalculusOptions& options, const Location& where) {
  const std::vector<Expr> components = gradients(vector.components(), options, where);
  return {vector.rows(), static_cast<int>(components.size()) / vector.rows(), components};
}

Expr div(const Expr& scalar, const CalculusOptions& options, const Location& where) {
  return Partials("div", {scalar}, options, where).sum([&](int /*axis*/) { return scalar; });
}

Expr div(const Vector& vector, const CalculusOptions& options, const Location& where) {
  const Partials partials("div", vector.components(), options, where);
  partials.require_one_each(vector.rows());
  return partials.sum([&](int axis) { return vector[axis]; });
}

Vector div(const Tensor& tensor, const CalculusOptions& options, const Location& where) {
  const Partials partials("div", tensor.components(), options, where);
  partials.require_one_each(tensor.rows());
  std::vector<Expr> components;
  for (int column = 0; column < tensor.columns(); ++column) {
    components.push_back(partials.sum([&](int axis) { return tensor(axis, column); }));
  }
  return Vector(components);
}

Vector Tensor::laplace(const Location& where) const {
  const Partials partials("laplace", components(), {}, where);
  partials.require_one_each(columns());
  std::vector<Expr> sums;
  for (int row = 0; row < rows(); ++row) {
    sums.push_back(partials.sum([&](int axis) { return (*this)(row, axis); }, 2));
  }
  return Vector(sums);
}

Vector curl(const Vector& vector, const CalculusOptions& options, const Location& where) {
  const Partials partials("curl", vector.components(), options, where);
  if (partials.count() != 3) {
    fail(Error::Kind::value, where, "curl needs a grid of 3 dimensions, not {}.", partials.count());
  }
  partials.require_one_each(vector.rows());
  std::vector<Expr> components;
  for (const auto& [j, k] : {std::pair(1, 2), std::pair(2, 0), std::pair(0, 1)}) {
    components.push_back(partials.along(j, vector[k]) - partials.along(k, vector[j]));
  }
  return Vector(components);
}

Tensor diag(const Expr& scalar, std::optional<int> size, const Location& where) {
  constexpr int largest = 64;
  const int rows = size ? *size : Partials("diag", {scalar}, {}, where).count();
  if (rows < 1 || rows > largest) {
    fail(Error::Kind::value, where, "diag: size is {}, but must be from 1 to {}.", rows, largest);
  }
  return diag(Vector(std::vector(rows, scalar)));
}

Tensor diag(const Vector& vector) {
  const int rows = vector.rows();
  std::vector<Expr> components;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < rows; ++j) components.push_back(i == j ? vector[i] : 0);
  }
  return {rows, rows, std::move(components)};
}

}  // namespace outboard::pde
