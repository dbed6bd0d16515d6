#include "pde/lower_formula.hpp"
#include "pde/placement.hpp"

namespace outboard::pde {

Expr solve(const Expr& expression, const Expr& target, const Location& where) {
  using namespace detail;
  const Field& field = require_element(target, "the target of solve", where);
  Expr solution = make(Solution{}, {expression, target});
  Parameters parameters(field.grid ? field.grid : node_of(solution).grid);
  // Lowering it once now reports any fault at this line.
  FormulaLowering(parameters, ir::Type::f64, where)
      .value(placed(solution, {}, where), anywhere(solution));
  return solution;
}

}  // namespace outboard::pde
