#pragma once

#include <unordered_map>

#include "pde/lower_formula.hpp"

namespace outboard::pde::detail {

/// Takes parts of one formula to the IR, where their differences are written out, and back.
class Evaluation {
 public:
  Evaluation(const Expr& whole, const Location& where);
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;

  ir::Expr lowered(const Expr& part, const Site& site);
  Expr lifted(const ir::Expr& expression);

 private:
  Location where_;
  Parameters parameters_;
  Position position_;
  FormulaLowering formulas_;
  std::unordered_map<ir::Expr, Expr> meanings_;
};

/// A derivative in time as a weighted sum of its operand's levels. Derivatives in space inside it
/// stay as they are. Gives nothing for any other formula.
std::optional<Expr> by_levels(const Expr& formula, const Location& where);

}  // namespace outboard::pde::detail
