#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "outboard/error.hpp"
#include "outboard/pde/function.hpp"
#include "outboard/pde/operator.hpp"

namespace outboard::pde {

enum class Interpolation : std::uint8_t {
  linear,  ///< Multilinear, over the corners of the point's cell.
  sinc,    ///< A sinc in a Kaiser window, over `r` nodes each way.
};

struct SparseFunctionOptions {
  std::int64_t npoint = 0;                         ///< By default, as many as `coordinates`.
  std::vector<std::vector<double>> coordinates{};  ///< [point][axis]; all zero by default.
  Interpolation interpolation = Interpolation::linear;
  std::optional<int> r{};  ///< 1 for linear; from 2 to 10 for sinc, and 4 by default.
};

struct InjectOptions {
  std::vector<Dimension> implicit_dims{};  ///< As for `Eq`.
};

struct InterpolateOptions {
  bool increment = false;  ///< Adds to each point's value instead of setting it.
  std::vector<Dimension> implicit_dims{};
};

/// Values at points anywhere in a grid, tied to the nodes around them by weights.
class SparseFunction : public Function {
 public:
  SparseFunction(std::string name, const Grid& grid, const SparseFunctionOptions& options,
                 const Location& where = Location::current());

  [[nodiscard]] std::int64_t npoint() const;
  /// The positions, [point, axis], in the grid's type. They may change between runs.
  [[nodiscard]] Function coordinates() const;

  /// Adds `expr`, weighted, to `field` at the corners of each point. Fields in `expr` are taken at
  /// the corner, and nothing is divided by the cell's volume.
  [[nodiscard]] std::vector<Eq> inject(const Expr& field, const Expr& expr,
                                       const Location& where = Location::current()) const;
  /// Into several fields, with one formula for all or one for each.
  [[nodiscard]] std::vector<Eq> inject(const std::vector<Expr>& fields,
                                       const std::vector<Expr>& exprs,
                                       const InjectOptions& options = {},
                                       const Location& where = Location::current()) const;
  [[nodiscard]] std::vector<Eq> inject(const std::vector<Expr>& fields, const Expr& expr,
                                       const InjectOptions& options = {},
                                       const Location& where = Location::current()) const;
  /// Sets each point's value to the weighted sum of `expr` over its corners.
  [[nodiscard]] std::vector<Eq> interpolate(const Expr& expr,
                                            const Location& where = Location::current()) const;
  [[nodiscard]] std::vector<Eq> interpolate(const Expr& expr, const InterpolateOptions& options,
                                            const Location& where = Location::current()) const;

 protected:
  explicit SparseFunction(const Expr& element) : Function(element) {}
};

struct SparseTimeFunctionOptions {
  std::int64_t npoint = 0;
  std::int64_t nt = 0;
  std::vector<std::vector<double>> coordinates{};
  Interpolation interpolation = Interpolation::linear;
  std::optional<int> r{};
  std::optional<int> time_order{};      ///< Needed only for higher derivatives in time.
  std::optional<Dimension> time_dim{};  ///< A `ConditionalDimension` of time.
};

/// Points with a value for each of `nt` steps: `data()` is [step, point].
class SparseTimeFunction : public SparseFunction {
 public:
  SparseTimeFunction(std::string name, const Grid& grid, const SparseTimeFunctionOptions& options,
                     const Location& where = Location::current());

  [[nodiscard]] std::int64_t nt() const;
};

}  // namespace outboard::pde
