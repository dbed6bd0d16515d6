#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pde/parameters.hpp"

namespace outboard::pde::detail {

/// The index along each axis at which a formula is taken. Using an axis that has none is an error.
class Position {
 public:
  std::optional<ir::Expr>& operator[](Axis axis) { return at_[static_cast<std::size_t>(axis)]; }
  const std::optional<ir::Expr>& operator[](Axis axis) const {
    return at_[static_cast<std::size_t>(axis)];
  }
  friend bool operator==(const Position&, const Position&) = default;

 private:
  std::array<std::optional<ir::Expr>, axis_count> at_;
};

/// Raises an error if the formula is over another grid than the parameters'.
void require_grid(const Expr& formula, const Parameters& parameters, const Location& where);

/// Turns formulas into the IR, with differences written out. Loads are not yet kept in bounds.
/// Errors name `where`. The formulas must outlive it.
class FormulaLowering {
 public:
  FormulaLowering(Parameters& parameters, Location where)
      : parameters_(parameters), where_(std::move(where)) {}

  /// In the grid's type.
  ir::Expr value(const Expr& formula, const Position& position);
  ir::Expr index(const Expr& formula, const Position& position);

 private:
  /// A formula, and its position along the axes that it depends on.
  struct Place {
    const Node* node;
    Position position;
    friend bool operator==(const Place&, const Place&) = default;
  };
  struct PlaceHash {
    std::size_t operator()(const Place& place) const;
  };
  using Memo = std::unordered_map<Place, ir::Expr, PlaceHash>;
  using Lower = ir::Expr (FormulaLowering::*)(const Expr&, const Position&);

  ir::Expr remembered(Memo& memo, Lower lower, const Expr& formula, const Position& position);
  ir::Expr new_value(const Expr& formula, const Position& position);
  ir::Expr new_index(const Expr& formula, const Position& position);
  ir::Expr index_along(Axis axis, const Position& position) const;
  Position shifted(Axis axis, const std::vector<Expr>& operands, const Position& position);
  ir::Expr power(const Expr& base, const Expr& exponent, const Position& position);
  ir::Expr difference(const Difference& stencil, const Expr& operand, const Position& position);
  ir::Expr solution(const Expr& expression, const Expr& target, const Position& position);

  Parameters& parameters_;
  Location where_;
  Memo values_;
  Memo indices_;
};

}  // namespace outboard::pde::detail
