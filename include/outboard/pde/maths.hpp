#pragma once

#include <utility>
#include <vector>

#include "outboard/pde/expr.hpp"

namespace outboard::pde {

Expr pow(const Expr& base, const Expr& exponent);
Expr sqrt(const Expr& a);
Expr exp(const Expr& a);
Expr log(const Expr& a);
Expr sin(const Expr& a);
Expr cos(const Expr& a);
Expr tan(const Expr& a);
Expr asin(const Expr& a);
Expr acos(const Expr& a);
Expr atan(const Expr& a);
Expr atan2(const Expr& y, const Expr& x);
Expr sinh(const Expr& a);
Expr cosh(const Expr& a);
Expr tanh(const Expr& a);
Expr asinh(const Expr& a);
Expr acosh(const Expr& a);
Expr atanh(const Expr& a);
Expr erf(const Expr& a);
Expr erfc(const Expr& a);
Expr floor(const Expr& a);
Expr ceiling(const Expr& a);
Expr sign(const Expr& a);
Expr Abs(const Expr& a);
Expr Min(const Expr& a, const Expr& b);
Expr Max(const Expr& a, const Expr& b);
/// The remainder with the sign of `b`.
Expr Mod(const Expr& a, const Expr& b);

// Conditions. In arithmetic they are 1 or 0, and as a condition any other formula holds unless 0.
Expr Lt(const Expr& a, const Expr& b);
Expr Le(const Expr& a, const Expr& b);
Expr Gt(const Expr& a, const Expr& b);
Expr Ge(const Expr& a, const Expr& b);
Expr CondEq(const Expr& a, const Expr& b);
Expr Ne(const Expr& a, const Expr& b);
Expr And(const Expr& a, const Expr& b);
Expr Or(const Expr& a, const Expr& b);
Expr Not(const Expr& a);

/// The value of the first pair of a value and a condition whose condition holds, or else zero.
Expr Piecewise(const std::vector<std::pair<Expr, Expr>>& pieces);

}  // namespace outboard::pde
