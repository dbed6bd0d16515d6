#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "pde/nodes.hpp"

namespace outboard::pde::detail {

/// Where a formula's values lie in a cell: where those of its leading field do.
struct Lattice {
  /// How closely the formula follows that field.
  enum class Tie : std::uint8_t { loose, derivative, direct };

  std::array<double, 3> offsets{};
  bool is_staggered = false;
  bool in_time = false;
  Tie tie = Tie::direct;
  bool is_uneven_sum = false;  ///< Its terms lie in different places.
};

/// Finds the lattices of formulas, which must outlive it, by Devito's priorities. A factor leads a
/// sum, a power or a divisor; then a field with time leads one without; then one on the nodes leads
/// a staggered one; and then staggering along an earlier axis leads.
class Lattices {
 public:
  /// Nothing, if the formula holds no field on the grid, or only at explicit indices.
  std::optional<Lattice> of(const Expr& formula);

 private:
  std::optional<Lattice> of_operation(ir::OpCode code, const std::vector<Expr>& operands);

  std::unordered_map<const Node*, std::optional<Lattice>> known_;
};

}  // namespace outboard::pde::detail
