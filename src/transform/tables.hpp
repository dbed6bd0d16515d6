#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "ir/program.hpp"

namespace outboard::transform {

/// New arrays that hold the values of parts of maps. Shifted copies of one formula share an array,
/// which covers the box of all their shifts.
class Tables {
 public:
  explicit Tables(std::string name) : name_(std::move(name)) {}

  /// Notes that a map over `ranges`, which must not read memory, uses `part` whenever `needed`
  /// holds. Returns the number of that use.
  std::size_t add(const ir::Expr& part, const std::vector<ir::Range>& ranges, ir::Expr needed);

  // These three are for after the last `add`.
  [[nodiscard]] ir::Expr element(std::size_t use) const;
  [[nodiscard]] ir::Body allocations() const;
  /// Tables over the same box are filled together.
  [[nodiscard]] ir::Body computations() const;

 private:
  struct Table {
    ir::Symbol buffer;
    ir::Expr formula;
    std::vector<ir::Range> ranges;  ///< Unshifted, in the formula's own variables.
    std::vector<std::int64_t> lowest;
    std::vector<std::int64_t> highest;
    ir::Expr needed;

    [[nodiscard]] std::vector<ir::Range> box() const;
    [[nodiscard]] ir::Expr bias(std::size_t axis) const;
  };

  struct Use {
    std::size_t table;
    std::vector<ir::Expr> place;
  };

  std::string name_;
  std::vector<ir::Symbol> vars_;
  std::vector<Table> tables_;
  std::vector<Use> uses_;
};

}  // namespace outboard::transform
