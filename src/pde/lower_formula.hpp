#pragma once

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pde/parameters.hpp"

namespace outboard::pde::detail {

/// The index along each axis at which a formula is taken. Using an axis that has none is an error.
using Position = PerAxis<ir::Expr>;

/// A new variable for each axis that the formula varies along.
Position anywhere(const Expr& formula);

/// Raises an error if the formula is over another grid than the parameters'.
void require_grid(const Expr& formula, const Parameters& parameters, const Location& where);

/// Turns placed formulas into the IR, with differences written out. Loads are not yet kept in
/// bounds. Errors name `where`.
class FormulaLowering {
 public:
  /// Real arithmetic is done in `type`.
  FormulaLowering(Parameters& parameters, ir::Type type, Location where)
      : parameters_(parameters), type_(type), where_(std::move(where)) {}

  [[nodiscard]] ir::Type type() const { return type_; }

  ir::Expr value(const Expr& formula, const Position& position);
  ir::Expr index(const Expr& formula, const Position& position);
  /// Whether the formula is other than zero.
  ir::Expr truth(const Expr& formula, const Position& position);
  ir::Load load(const Expr& element, const Position& position);

 private:
  /// A formula, and its position along the axes that it depends on.
  struct Place {
    Expr formula;
    std::vector<std::optional<ir::Expr>> indices;
    friend bool operator==(const Place& a, const Place& b) {
      return &node_of(a.formula) == &node_of(b.formula) && a.indices == b.indices;
    }
  };
  struct PlaceHash {
    std::size_t operator()(const Place& place) const;
  };
  using Memo = std::unordered_map<Place, ir::Expr, PlaceHash>;
  using Lower = ir::Expr (FormulaLowering::*)(const Expr&, const Position&);

  ir::Expr remembered(Memo& memo, Lower lower, const Expr& formula, const Position& position);
  std::vector<ir::Expr> each(Lower lower, const Expr& formula, const Position& position);
  ir::Expr new_value(const Expr& formula, const Position& position);
  ir::Expr new_index(const Expr& formula, const Position& position);
  ir::Expr new_truth(const Expr& formula, const Position& position);
  ir::Expr index_along(const Axis& axis, const Position& position) const;
  Position shifted(const Axis& axis, const std::vector<Expr>& operands, const Position& position);
  ir::Expr spacing(const Axis& axis);
  ir::Expr operation(ir::OpCode code, const Expr& formula, const Position& position);
  ir::Expr rounded(ir::OpCode code, const Expr& operand, const Position& position);
  ir::Expr power(const Expr& base, const Expr& exponent, const Position& position);
  ir::Expr difference(const Difference& stencil, const std::vector<Expr>& operands,
                      const Position& position);

  Parameters& parameters_;
  ir::Type type_;
  Location where_;
  Memo values_;
  Memo indices_;
  Memo truths_;
};

}  // namespace outboard::pde::detail
