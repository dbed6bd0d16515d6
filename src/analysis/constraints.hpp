#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/expr.hpp"

namespace outboard::analysis {

/// A sum of numbered unknowns with coefficients. Unknown -1 is the number 1.
using Linear = std::map<int, std::int64_t>;

/// Holds if all of its parts do.
struct Conjunction {
  std::vector<Linear> zero{};
  std::vector<Linear> not_negative{};
  std::vector<std::vector<Conjunction>> one_of{};
};

/// Facts of the IR as linear constraints on integers, which hold wherever the facts do. Whatever
/// is not quasi-affine, a load above all, becomes an unknown of its own.
class Constraints {
 public:
  /// Keeps up to a few of the facts' alternatives, such as the two sides of a `min`.
  void add_question(std::span<const ir::Expr> facts);
  /// Adds the facts, given in the order of a program, that bear on what has been added so far,
  /// without any alternatives: each would double the work of every question.
  void add_context(std::span<const ir::Expr> facts);
  /// A new unknown that equals the index.
  int name(const ir::Expr& index);

  [[nodiscard]] int unknowns() const { return unknowns_; }
  [[nodiscard]] const Conjunction& all() const { return all_; }
  [[nodiscard]] const std::unordered_map<ir::Symbol, int>& variables() const { return variables_; }

 private:
  void add(const ir::Expr& fact);
  void impose(const ir::Expr& fact, bool holds, Conjunction& into);
  void compare(ir::OpCode code, const Linear& a, const Linear& b, bool holds, Conjunction& into);
  bool afford_alternatives() { return alternatives_-- > 0; }

  Linear fresh() { return {{unknowns_++, 1}}; }
  Linear plus(Linear sum, std::int64_t factor, const Linear& term);
  Linear linear(const ir::Expr& index);
  Linear translate(const ir::Expr& index);
  Linear divide(ir::OpCode code, const ir::Expr& dividend, const ir::Expr& divisor);
  Linear extreme(std::int64_t sign, const ir::Expr& first, const ir::Expr& second);
  Linear choice(const ir::Expr& test, const ir::Expr& first, const ir::Expr& second);

  int unknowns_ = 0;
  int alternatives_ = 8;
  int conditions_ = 1000;  ///< Shared conditions could otherwise take exponential time.
  std::unordered_map<ir::Expr, Linear> known_;
  std::unordered_map<ir::Symbol, int> variables_;
  Conjunction all_;
};

}  // namespace outboard::analysis
