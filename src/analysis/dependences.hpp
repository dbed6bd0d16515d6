#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/effects.hpp"
#include "analysis/solver.hpp"

namespace outboard::analysis {

/// Two accesses, one at least a write, that may touch the same element, in words: such as
/// "the write of a[i] at i = 0 conflicts with the read of a[i - 1] at i = 1".
using Conflict = std::string;

/// The one dependence test. It compares two instances of accesses inside a region, which is one
/// statement of a program, during one execution of that region.
class Dependences {
 public:
  Dependences(const ir::Program& program, const ir::Stmt& region);

  /// In relations and objectives, the region's own variables mean their values at the first
  /// access. This gives an expression's value at the second.
  [[nodiscard]] ir::Expr second(const ir::Expr& expr) const;

  /// A conflict between one of `firsts` and one of `seconds`, at instances related as given.
  [[nodiscard]] std::optional<Conflict> find(std::span<const Access> firsts,
                                             std::span<const Access> seconds,
                                             const ir::Expr& relation) const;

  struct Reach {
    std::optional<std::int64_t> most{};   ///< None if nothing conflicts.
    std::optional<Conflict> unbounded{};  ///< A conflict for which no bound was found.
  };

  /// An upper bound on `objective` over all those conflicts.
  [[nodiscard]] Reach reach(std::span<const Access> firsts, std::span<const Access> seconds,
                            const ir::Expr& relation, const ir::Expr& objective) const;

 private:
  [[nodiscard]] Question collision(const Access& a, const Access& b,
                                   const ir::Expr& relation) const;
  [[nodiscard]] std::optional<Conflict> explain(const Access& a, const Access& b,
                                                const ir::Expr& relation) const;
  struct Box;
  [[nodiscard]] std::vector<Box> boxes(std::span<const Access> accesses) const;

  std::unordered_map<ir::Symbol, ir::Buffer> buffers_;
  std::unordered_map<ir::Symbol, ir::Symbol> twins_;
  std::vector<ir::Expr> outer_facts_;
  std::vector<ir::Expr> own_facts_;  ///< Of the region's variable, if it is a loop.
  std::vector<ir::Symbol> own_loops_;
};

}  // namespace outboard::analysis
