#include "outboard/pde/maths.hpp"

#include "pde/nodes.hpp"

namespace outboard::pde {

using detail::operation;
using ir::OpCode;

Expr sqrt(const Expr& a) { return operation(OpCode::sqrt, {a}); }
Expr exp(const Expr& a) { return operation(OpCode::exp, {a}); }
Expr log(const Expr& a) { return operation(OpCode::log, {a}); }
Expr sin(const Expr& a) { return operation(OpCode::sin, {a}); }
Expr cos(const Expr& a) { return operation(OpCode::cos, {a}); }
Expr tan(const Expr& a) { return operation(OpCode::tan, {a}); }
Expr asin(const Expr& a) { return operation(OpCode::asin, {a}); }
Expr acos(const Expr& a) { return operation(OpCode::acos, {a}); }
Expr atan(const Expr& a) { return operation(OpCode::atan, {a}); }
Expr sinh(const Expr& a) { return operation(OpCode::sinh, {a}); }
Expr cosh(const Expr& a) { return operation(OpCode::cosh, {a}); }
Expr tanh(const Expr& a) { return operation(OpCode::tanh, {a}); }
Expr asinh(const Expr& a) { return operation(OpCode::asinh, {a}); }
Expr acosh(const Expr& a) { return operation(OpCode::acosh, {a}); }
Expr atanh(const Expr& a) { return operation(OpCode::atanh, {a}); }
Expr erf(const Expr& a) { return operation(OpCode::erf, {a}); }
Expr erfc(const Expr& a) { return operation(OpCode::erfc, {a}); }
Expr floor(const Expr& a) { return operation(OpCode::floor, {a}); }
Expr sign(const Expr& a) { return operation(OpCode::sign, {a}); }
Expr ceiling(const Expr& a) { return operation(OpCode::ceil, {a}); }
Expr Abs(const Expr& a) { return operation(OpCode::abs, {a}); }
Expr Not(const Expr& a) { return operation(OpCode::logical_not, {a}); }

Expr Min(const Expr& a, const Expr& b) { return operation(OpCode::min, {a, b}); }
Expr Max(const Expr& a, const Expr& b) { return operation(OpCode::max, {a, b}); }
Expr Mod(const Expr& a, const Expr& b) { return operation(OpCode::floor_mod, {a, b}); }
Expr Lt(const Expr& a, const Expr& b) { return operation(OpCode::lt, {a, b}); }
Expr Le(const Expr& a, const Expr& b) { return operation(OpCode::le, {a, b}); }
Expr CondEq(const Expr& a, const Expr& b) { return operation(OpCode::eq, {a, b}); }
Expr Ne(const Expr& a, const Expr& b) { return operation(OpCode::ne, {a, b}); }
Expr And(const Expr& a, const Expr& b) { return operation(OpCode::logical_and, {a, b}); }
Expr Or(const Expr& a, const Expr& b) { return operation(OpCode::logical_or, {a, b}); }
Expr Gt(const Expr& a, const Expr& b) { return Lt(b, a); }
Expr Ge(const Expr& a, const Expr& b) { return Le(b, a); }
Expr atan2(const Expr& y, const Expr& x) { return operation(OpCode::atan2, {y, x}); }

Expr pow(const Expr& base, const Expr& exponent) {
  return operation(OpCode::pow, {base, exponent});
}

Expr Piecewise(const std::vector<std::pair<Expr, Expr>>& pieces) {
  Expr rest = 0;
  for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
    const auto& [value, condition] = *piece;
    const bool always = condition.number().value_or(0) != 0;
    rest = always ? value : operation(OpCode::select, {condition, value, rest});
  }
  return rest;
}

}  // namespace outboard::pde
