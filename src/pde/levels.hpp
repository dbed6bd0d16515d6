#pragma once

#include <cstdint>
#include <optional>

#include "analysis/ranges.hpp"
#include "pde/field.hpp"

namespace outboard::pde::detail {

/// No step is further from zero.
inline constexpr std::int64_t max_step = std::int64_t{1} << 48;

/// Whether an index is the same at every node: it holds none of the variables in `bounds`.
bool is_uniform(const ir::Expr& index, const analysis::Intervals& bounds);

/// Whether an index picks a time level, or an entry of a list by the step. Such an index is checked
/// rather than kept inside.
bool is_level(const Axis& axis, const ir::Expr& index, const analysis::Intervals& bounds,
              const ir::Symbol& time);

/// Step t touches index `(t + lead) / factor + offset`, rounded down, along an axis of a field.
struct LevelUse {
  FieldPointer field;
  std::size_t axis = 0;
  std::int64_t offset = 0;
  std::int64_t lead = 0;
  std::int64_t factor = 1;
  std::int64_t every = 1;  ///< Only steps that are multiples of this do.
  bool is_certain = true;  ///< All of those do. Otherwise the program checks the index itself.

  [[nodiscard]] bool is_ring() const { return axis == 0 && field->is_ring; }
  [[nodiscard]] std::int64_t at(std::int64_t step) const;
  /// The first and last of some steps that touch it. If none does, they are out of order.
  [[nodiscard]] analysis::Interval steps_among(std::int64_t first, std::int64_t last) const;
};

/// The use that an index stands for, if it has that form.
std::optional<LevelUse> level_use(const FieldPointer& field, std::size_t axis,
                                  const ir::Expr& index, const ir::Symbol& time);

}  // namespace outboard::pde::detail
