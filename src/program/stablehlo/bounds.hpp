#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/program.hpp"

namespace outboard::program::stablehlo {

/// Both ends are included, and either may be infinite.
struct Span {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// What is known of a program's indices. Unlike `analysis::value_range` it keeps a bound on one
/// side alone, and learns from the condition of a choice, as the clamped ends of a slice need.
class Bounds {
 public:
  explicit Bounds(const ir::Program& program);

  [[nodiscard]] Span of(const ir::Expr& index) const { return of(index, {}); }
  /// The most that a size can be, unless that is too much to set aside.
  [[nodiscard]] std::optional<std::int64_t> most(const ir::Expr& size) const;
  /// Of the statement's largest operation, apart from those in its bodies.
  [[nodiscard]] double points_of(const ir::Stmt& stmt) const;

  void set(const ir::Symbol& variable, Span span) { known_[variable] = span; }
  void enter(const ir::Range& range);

 private:
  using Facts = std::vector<std::pair<ir::Expr, Span>>;

  [[nodiscard]] Span of(const ir::Expr& index, const Facts& facts) const;
  [[nodiscard]] Span of_term(const ir::Expr& term, const Facts& facts) const;
  [[nodiscard]] Span of_operation(const ir::Op& operation, const Facts& facts) const;
  static Facts given(Facts facts, const ir::Expr& condition, bool holds);

  std::unordered_map<ir::Symbol, Span> known_;
  Facts assumed_;
};

}  // namespace outboard::program::stablehlo
