#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/sums.hpp"
#include "array/guards.hpp"

namespace outboard::array {

/// Proves inequalities between indices from the ranges and conditions that enclose a statement. It
/// eliminates the variables one by one, until what is left is a question about the parameters.
class Prover {
 public:
  explicit Prover(Guards& guards) : guards_(&guards) {}

  void add_fact(const ir::Expr& condition, bool is_true = true);
  void add_range(const ir::Range& range);
  [[nodiscard]] std::size_t fact_count() const { return facts_.size(); }
  void keep_facts(std::size_t count) { facts_.resize(count); }

  /// Whether the condition is sure to be true, or sure to be false if that is what is asked.
  bool proves(const ir::Expr& condition, bool may_guard, bool is_true = true);
  bool stays_within(const ir::Expr& index, double limit);

  /// With its terms in the order in which this trace first met them.
  analysis::Sum ordered_sum(const ir::Expr& index);

 private:
  struct Search;

  bool proves_not_negative(const analysis::Sum& sum, bool may_guard);
  bool search(const analysis::Sum& sum, Search& state);
  bool at_parameters(const analysis::Sum& sum, Search& state);
  bool by_definition(const analysis::Sum& sum, const ir::Expr& part, Search& state);
  bool by_fact(const analysis::Sum& sum, const ir::Expr& part, const analysis::Sum& fact,
               Search& state);
  /// The greatest or the least value in all iterations, in terms of the parameters.
  std::optional<ir::Expr> extreme(const ir::Expr& index, bool greatest, Search& state);
  /// A real that bounds the size of the index and of its parts, in terms of the parameters.
  std::optional<ir::Expr> magnitude(const ir::Expr& index);
  std::size_t rank(const ir::Expr& part);

  Guards* guards_;
  std::vector<analysis::Sum> facts_;  ///< None is negative.
  std::unordered_map<ir::Expr, ir::Range> ranges_;
  std::unordered_map<ir::Expr, std::size_t> ranks_;
};

}  // namespace outboard::array
