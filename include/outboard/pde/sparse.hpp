#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "outboard/error.hpp"
#include "outboard/pde/function.hpp"
#include "outboard/pde/operator.hpp"

namespace outboard::pde {

struct SparseFunctionOptions {
  std::int64_t npoint = 0;                         ///< By default, as many as `coordinates`.
  std::vector<std::vector<double>> coordinates{};  ///< [point][axis]; all zero by default.
};

/// Values at points anywhere in a grid, tied to the corners of their cells by multilinear weights.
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
  /// Sets each point's value to the weighted sum of `expr` over its corners.
  [[nodiscard]] std::vector<Eq> interpolate(const Expr& expr,
                                            const Location& where = Location::current()) const;

 protected:
  explicit SparseFunction(const Expr& element) : Function(element) {}
};

struct SparseTimeFunctionOptions {
  std::int64_t npoint = 0;
  std::int64_t nt = 0;
  std::vector<std::vector<double>> coordinates{};
};

/// Points with a value for each of `nt` steps: `data()` is [step, point].
class SparseTimeFunction : public SparseFunction {
 public:
  SparseTimeFunction(std::string name, const Grid& grid, const SparseTimeFunctionOptions& options,
                     const Location& where = Location::current());

  [[nodiscard]] std::int64_t nt() const;
};

}  // namespace outboard::pde
