#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "outboard/error.hpp"
#include "outboard/pde/expr.hpp"
#include "outboard/pde/grid.hpp"

namespace outboard::pde {

namespace detail {
struct Equation;
class OperatorData;
}  // namespace detail

struct EqOptions {
  std::optional<SubDomain> subdomain{};  ///< By default, the whole grid.
};

/// An assignment to a field at every node. The right side sees the values from before it.
class Eq {
 public:
  Eq(const Expr& lhs, const Expr& rhs, const EqOptions& options = {},
     const Location& where = Location::current());

 private:
  friend struct detail::Internals;
  explicit Eq(std::shared_ptr<const detail::Equation> data) : data_(std::move(data)) {}
  std::shared_ptr<const detail::Equation> data_;
};

/// Joins lists of equations.
std::vector<Eq> operator+(std::vector<Eq> first, const std::vector<Eq>& second);

struct OperatorOptions {
  std::string device{};  ///< A device's name or "auto"; by default `OUTBOARD_DEVICE`, or "auto".
};

struct Progress {
  std::int64_t steps_done = 0;
  std::int64_t steps = 0;
};

struct ApplyOptions {
  /// The first and last step. By default, the widest range in which every level that an equation
  /// names is from 0 to the last level of the shortest saved or sparse field.
  std::optional<std::int64_t> time_m{};
  std::optional<std::int64_t> time_M{};
  std::optional<double> dt{};
  std::string device{};  ///< By default, the operator's.
  /// Whether it is an error when a field that the run wrote ends up with a NaN or an infinity.
  bool check_finite = true;
  /// Called on this thread before the first step, a few times a second, and after the last step.
  /// An exception from it stops the run, leaves the written fields unspecified, and passes on.
  std::function<void(const Progress&)> progress{};
};

struct Report {
  std::string device;
  double seconds = 0;             ///< Running, without compiling.
  double gpoints_per_second = 0;  ///< Grid nodes times steps, in billions, over `seconds`.
  double compile_seconds = 0;     ///< Optimising and compiling, or loading from the kernel cache.
};

/// Equations compiled together. Those that involve time run in the order given, once a step.
class Operator {
 public:
  explicit Operator(const std::vector<Eq>& equations, const OperatorOptions& options = {},
                    const Location& where = Location::current());

  Report apply(const ApplyOptions& options = {}, const Location& where = Location::current()) const;
  Report operator()(const ApplyOptions& options = {},
                    const Location& where = Location::current()) const {
    return apply(options, where);
  }

 private:
  friend struct detail::Internals;
  std::shared_ptr<detail::OperatorData> data_;
};

}  // namespace outboard::pde
