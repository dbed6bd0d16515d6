#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "outboard/error.hpp"
#include "outboard/pde/function.hpp"

namespace outboard::pde {

class Vector;
class Tensor;

/// What vectors and tensors of formulas share. Each operation here acts on every component.
template <class Self>
class Components : public Differentiable<Self> {
 public:
  /// A tensor's are row by row.
  [[nodiscard]] const std::vector<Expr>& components() const { return components_; }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return static_cast<int>(components_.size()) / rows_; }

  [[nodiscard]] Self derivative(std::string_view name,
                                const Location& where = Location::current()) const;
  [[nodiscard]] Self with(const DerivativeOptions& options,
                          const Location& where = Location::current()) const;
  [[nodiscard]] Self subs(const Expr& old, const Expr& replacement,
                          const Location& where = Location::current()) const;
  /// The next and the previous time level.
  [[nodiscard]] Self forward() const;
  [[nodiscard]] Self backward() const;
  [[nodiscard]] std::string str() const;

  friend Self operator+(const Self& a, const Self& b) { return a.zip(b, std::plus<>()); }
  friend Self operator-(const Self& a, const Self& b) { return a.zip(b, std::minus<>()); }
  friend Self operator-(const Self& a) { return a.map(std::negate<>()); }
  friend Self operator+(const Self& a, const Expr& b) { return a + a.filled(b); }
  friend Self operator+(const Expr& a, const Self& b) { return b.filled(a) + b; }
  friend Self operator-(const Self& a, const Expr& b) { return a - a.filled(b); }
  friend Self operator-(const Expr& a, const Self& b) { return b.filled(a) - b; }
  friend Self operator*(const Self& a, const Expr& b) {
    return a.zip(a.filled(b), std::multiplies<>());
  }
  friend Self operator*(const Expr& a, const Self& b) {
    return b.filled(a).zip(b, std::multiplies<>());
  }
  friend Self operator/(const Self& a, const Expr& b) {
    return a.zip(a.filled(b), std::divides<>());
  }

 private:
  friend Self;
  friend class Eq;
  Components(int rows, int columns, std::vector<Expr> components, const Location& where);
  Self map(const std::function<Expr(const Expr&)>& change) const;
  Self zip(const Self& other, const std::function<Expr(const Expr&, const Expr&)>& join) const;
  Self filled(const Expr& value) const;

  int rows_;
  std::vector<Expr> components_;
};

/// A column of formulas.
class Vector : public Components<Vector> {
 public:
  explicit Vector(const std::vector<Expr>& components, const Location& where = Location::current());

  Expr operator[](int index) const;
  [[nodiscard]] Vector laplace(const Location& where = Location::current()) const;
  [[nodiscard]] Expr dot(const Vector& other, const Location& where = Location::current()) const;
  /// As a row: see `Tensor::transpose`.
  [[nodiscard]] Tensor transpose(bool inner = true) const;
  [[nodiscard]] Tensor T() const;
};

/// A matrix of formulas.
class Tensor : public Components<Tensor> {
 public:
  /// The components are given row by row.
  Tensor(int rows, int columns, std::vector<Expr> components,
         const Location& where = Location::current());

  Expr operator()(int row, int column, const Location& where = Location::current()) const;
  /// Like `div`, with second derivatives.
  [[nodiscard]] Vector laplace(const Location& where = Location::current()) const;
  /// Swaps rows and columns. With `inner`, components that are derivatives are transposed too, so
  /// a strain is `grad(v) + grad(v).transpose(false)`.
  [[nodiscard]] Tensor transpose(bool inner = true) const;
  [[nodiscard]] Tensor T() const { return transpose(); }
  [[nodiscard]] Vector diagonal() const;
  [[nodiscard]] Expr trace() const;
};

extern template class Components<Vector>;
extern template class Components<Tensor>;

// Matrix products.
Tensor operator*(const Tensor& a, const Tensor& b);
Vector operator*(const Tensor& a, const Vector& b);
Tensor operator*(const Vector& a, const Tensor& b);

struct CalculusOptions {
  /// Takes each derivative this many cells from the node along its own axis: one number for all
  /// axes, or one for each.
  std::vector<double> shift{};
  std::optional<int> order{};  ///< The `fd_order`.
  std::optional<Side> side{};
};

Vector grad(const Expr& scalar, const CalculusOptions& options = {},
            const Location& where = Location::current());
/// Component (i, j) is the derivative of component i along axis j.
Tensor grad(const Vector& vector, const CalculusOptions& options = {},
            const Location& where = Location::current());
/// The sum of the first derivatives.
Expr div(const Expr& scalar, const CalculusOptions& options = {},
         const Location& where = Location::current());
Expr div(const Vector& vector, const CalculusOptions& options = {},
         const Location& where = Location::current());
/// The divergence of each column.
Vector div(const Tensor& tensor, const CalculusOptions& options = {},
           const Location& where = Location::current());
Vector curl(const Vector& vector, const CalculusOptions& options = {},
            const Location& where = Location::current());
/// The scalar on the diagonal. By default, there is a row for each axis of its grid.
Tensor diag(const Expr& scalar, std::optional<int> size = {},
            const Location& where = Location::current());
Tensor diag(const Vector& vector);

/// Solves each component for the same component of the target.
Vector solve(const Vector& expression, const Vector& target,
             const Location& where = Location::current());
Tensor solve(const Tensor& expression, const Tensor& target,
             const Location& where = Location::current());

/// For vector fields too, which ignore `symmetric` and `diagonal`.
struct TensorFunctionOptions {
  int space_order = 1;
  /// One for each component. By default, a vector's are staggered along their own axes, a tensor's
  /// diagonal is on the nodes, and its component (i, j) is staggered along axes i and j.
  std::vector<Staggering> staggered{};
  bool symmetric = true;  ///< Components (i, j) and (j, i) are one field.
  bool diagonal = false;  ///< The other components are zero.
  std::optional<DType> dtype{};
};

struct TensorTimeFunctionOptions {
  int time_order = 1;
  int space_order = 1;
  std::variant<std::monostate, std::int64_t, Buffer> save{};
  std::vector<Staggering> staggered{};
  bool symmetric = true;
  bool diagonal = false;
  std::optional<Dimension> time_dim{};
  std::optional<DType> dtype{};
};

/// A field for each axis of a grid, named like "v_x".
class VectorFunction : public Vector {
 public:
  VectorFunction(const std::string& name, const Grid& grid,
                 const TensorFunctionOptions& options = {},
                 const Location& where = Location::current());
  Function operator[](int index) const;
};

class VectorTimeFunction : public Vector {
 public:
  VectorTimeFunction(const std::string& name, const Grid& grid,
                     const TensorTimeFunctionOptions& options = {},
                     const Location& where = Location::current());
  TimeFunction operator[](int index) const;
};

/// A field for each pair of a grid's axes, named like "tau_xy". Asking a diagonal one for a field
/// off its diagonal is an error.
class TensorFunction : public Tensor {
 public:
  TensorFunction(const std::string& name, const Grid& grid,
                 const TensorFunctionOptions& options = {},
                 const Location& where = Location::current());
  Function operator()(int row, int column, const Location& where = Location::current()) const;
};

class TensorTimeFunction : public Tensor {
 public:
  TensorTimeFunction(const std::string& name, const Grid& grid,
                     const TensorTimeFunctionOptions& options = {},
                     const Location& where = Location::current());
  TimeFunction operator()(int row, int column, const Location& where = Location::current()) const;
};

}  // namespace outboard::pde
