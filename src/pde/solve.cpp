#include "pde/lower_formula.hpp"

namespace outboard::pde {

Expr solve(const Expr& expression, const Expr& target, const Location& where) {
  using namespace detail;
  Parameters parameters(require_element(target, "the target of solve", where).grid);
  Expr solution = make(Solution{}, {expression, target});
  // Lowering it once now reports any fault at this line.
  Position anywhere;
  for (std::size_t i = 0; i < axis_count; ++i) anywhere[Axis(i)] = ir::Symbol("i", ir::Type::i64);
  FormulaLowering(parameters, where).value(solution, anywhere);
  return solution;
}

}  // namespace outboard::pde
