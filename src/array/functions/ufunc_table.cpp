#include "array/functions/ufunc_table.hpp"

#include <array>
#include <numbers>
#include <utility>

#include "array/functions/arithmetic.hpp"
#include "array/functions/complex_math.hpp"
#include "support/error.hpp"
#include "support/infinity.hpp"

namespace outboard::array {
namespace {

using ir::Expr;
using ir::OpCode;
using N = const Number&;
using enum Domain;

template <OpCode code, UfuncRow::Unary on_complex = nullptr>
Number unary(N x) {
  return x.imaginary ? on_complex(x) : Number(ir::tidy(code, {x.real}));
}

template <OpCode code>
Number binary(N a, N b) {
  return ir::tidy(code, {a.real, b.real});
}

template <Expr (*function)(N)>
Number real_valued(N x) {
  return function(x);
}

template <OpCode code>
Number rounded(N x) {
  if (!ir::is_real(x.real.type())) return x;
  const Expr real = ir::op(code, {x.real});
  return x.imaginary ? Number(real, ir::op(code, {*x.imaginary})) : Number(real);
}

Number differs(N a, N b) { return !is_equal(a, b); }
Number logical_not(N x) { return !x.real; }

template <OpCode code, UfuncRow::Binary on_booleans>
Number bitwise(N a, N b) {
  return is_boolean(a) ? on_booleans(a, b) : binary<code>(a, b);
}

Number invert(N x) {
  return ir::tidy(is_boolean(x) ? OpCode::logical_not : OpCode::bit_not, {x.real});
}

Number sign(N x) {
  if (x.imaginary) return complex_sign(x);
  const Expr zero = like(x.real, 0);
  const Expr negative = ir::select(ir::less(x.real, zero), like(zero, -1), zero);
  return ir::select(is_nan(x), x.real, ir::select(ir::less(zero, x.real), like(zero, 1), negative));
}

Number signbit(N x) {
  const Expr zero = like(x.real, 0);
  if (!ir::is_real(zero.type())) return is_less(x, zero);
  return ir::less(ir::op(OpCode::copysign, {like(zero, 1), x.real}), zero);
}

Number reciprocal(N x) {
  const Expr one = like(x.real, 1);
  if (x.imaginary) return divide({one, like(one, 0)}, x);
  return ir::tidy(ir::is_real(one.type()) ? OpCode::div : OpCode::trunc_div, {one, x.real});
}

Number fmod(N a, N b) {
  return ir::tidy(ir::is_real(a.real.type()) ? OpCode::fmod : OpCode::trunc_mod, {a.real, b.real});
}

Number heaviside(N x, N at_zero) {
  const Expr step = ir::max(sign(x).real, like(x.real, 0));
  return choose(is_nonzero(x), step, at_zero);
}

/// For logarithms whose base has that natural logarithm.
Number add_logarithms(N a, N b, double log_base) {
  // Equal infinities have no difference.
  const Expr gap = ir::select(is_equal(a, b), like(a.real, 0), magnitude(subtract(a, b)));
  const Expr rest = ir::op(OpCode::log1p, {ir::op(OpCode::exp, {gap * like(gap, -log_base)})});
  return ir::max(a.real, b.real) + rest / like(gap, log_base);
}

constexpr Gives same = Gives::same;
constexpr Gives boolean = Gives::boolean;

// clang-format off
const auto table = std::to_array<UfuncRow>({
  {"add", any, add, same, Folding{OpCode::add, 0}},
  {"subtract", signable, subtract},
  {"multiply", any, multiply, same, Folding{OpCode::mul, 1}},
  {"divide", quotient, divide},
  {"floor_divide", real_numbers, [](N a, N b) { return Number(floor_quotient(a.real, b.real)); }},
  {"remainder", real_numbers, [](N a, N b) { return Number(floor_remainder(a.real, b.real)); }},
  {"fmod", real_numbers, fmod},
  {"power", numbers, raise_to},
  {"float_power", double_precision, raise_to},
  {"negative", signable, negate},
  {"positive", signable, [](N x) { return x; }},
  {"conjugate", numbers, conjugate},
  {"square", numbers, [](N x) { return multiply(x, x); }},
  {"reciprocal", numbers, reciprocal},

  {"absolute", any, real_valued<magnitude>, Gives::real_part},
  {"fabs", reals, unary<OpCode::abs>},
  {"sign", signable, sign},
  {"signbit", non_complex, signbit, boolean},
  {"copysign", reals, binary<OpCode::copysign>},
  {"nextafter", reals, binary<OpCode::nextafter>},
  {"heaviside", reals, heaviside},
  {"minimum", any, least, same, Folding{OpCode::min}},
  {"maximum", any, greatest, same, Folding{OpCode::max}},
  {"fmin", any, [](N a, N b) { return choose(is_at_most(a, b) || is_nan(b), a, b); }, same, Folding{}},
  {"fmax", any, [](N a, N b) { return choose(is_at_most(b, a) || is_nan(b), a, b); }, same, Folding{}},

  {"floor", non_complex, rounded<OpCode::floor>},
  {"ceil", non_complex, rounded<OpCode::ceil>},
  {"trunc", non_complex, rounded<OpCode::trunc>},
  {"rint", inexact, rounded<OpCode::rint>},

  {"sqrt", inexact, unary<OpCode::sqrt, complex_sqrt>},
  {"cbrt", reals, unary<OpCode::cbrt>},
  {"hypot", reals, binary<OpCode::hypot>, same, Folding{.identity = 0}},
  {"exp", inexact, unary<OpCode::exp, complex_exp>},
  {"exp2", inexact, unary<OpCode::exp2, complex_exp2>},
  {"expm1", inexact, unary<OpCode::expm1, complex_expm1>},
  {"log", inexact, unary<OpCode::log, complex_log>},
  {"log2", inexact, unary<OpCode::log2, complex_log2>},
  {"log10", inexact, unary<OpCode::log10, complex_log10>},
  {"log1p", inexact, unary<OpCode::log1p, complex_log1p>},
  {"logaddexp", reals, [](N a, N b) { return add_logarithms(a, b, 1); },
   same, Folding{.identity = -infinity}},
  {"logaddexp2", reals, [](N a, N b) { return add_logarithms(a, b, std::numbers::ln2); },
   same, Folding{.identity = -infinity}},

  {"sin", inexact, unary<OpCode::sin, complex_sin>},
  {"cos", inexact, unary<OpCode::cos, complex_cos>},
  {"tan", inexact, unary<OpCode::tan, complex_tan>},
  {"arcsin", inexact, unary<OpCode::asin, complex_asin>},
  {"arccos", inexact, unary<OpCode::acos, complex_acos>},
  {"arctan", inexact, unary<OpCode::atan, complex_atan>},
  {"arctan2", reals, binary<OpCode::atan2>},
  {"sinh", inexact, unary<OpCode::sinh, complex_sinh>},
  {"cosh", inexact, unary<OpCode::cosh, complex_cosh>},
  {"tanh", inexact, unary<OpCode::tanh, complex_tanh>},
  {"arcsinh", inexact, unary<OpCode::asinh, complex_asinh>},
  {"arccosh", inexact, unary<OpCode::acosh, complex_acosh>},
  {"arctanh", inexact, unary<OpCode::atanh, complex_atanh>},
  {"deg2rad", reals, [](N x) { return scale(x, like(x.real, radians_per_degree)); }},
  {"rad2deg", reals, [](N x) { return scale(x, like(x.real, 1 / radians_per_degree)); }},

  {"equal", any, [](N a, N b) { return Number(is_equal(a, b)); }, boolean},
  {"not_equal", any, differs, boolean},
  {"less", any, [](N a, N b) { return Number(is_less(a, b)); }, boolean},
  {"less_equal", any, [](N a, N b) { return Number(is_at_most(a, b)); }, boolean},
  {"greater", any, [](N a, N b) { return Number(is_less(b, a)); }, boolean},
  {"greater_equal", any, [](N a, N b) { return Number(is_at_most(b, a)); }, boolean},
  {"isnan", any, real_valued<is_nan>, boolean},
  {"isinf", any, real_valued<is_infinite>, boolean},
  {"isfinite", any, real_valued<is_finite>, boolean},

  {"logical_and", truths, multiply, boolean, Folding{OpCode::logical_and, 1}},
  {"logical_or", truths, add, boolean, Folding{OpCode::logical_or, 0}},
  {"logical_xor", truths, differs, boolean, Folding{.identity = 0}},
  {"logical_not", truths, logical_not, boolean},
  {"bitwise_and", bits, bitwise<OpCode::bit_and, multiply>, same, Folding{OpCode::bit_and, -1}},
  {"bitwise_or", bits, bitwise<OpCode::bit_or, add>, same, Folding{OpCode::bit_or, 0}},
  {"bitwise_xor", bits, bitwise<OpCode::bit_xor, differs>, same, Folding{OpCode::bit_xor, 0}},
  {"invert", bits, invert},
  {"left_shift", integers, binary<OpCode::shift_left>},
  {"right_shift", integers, binary<OpCode::shift_right>},
});

constexpr auto aliases = std::to_array<std::pair<std::string_view, std::string_view>>({
  {"true_divide", "divide"}, {"mod", "remainder"}, {"pow", "power"}, {"conj", "conjugate"},
  {"abs", "absolute"}, {"radians", "deg2rad"}, {"degrees", "rad2deg"},
  {"asin", "arcsin"}, {"acos", "arccos"}, {"atan", "arctan"}, {"atan2", "arctan2"},
  {"asinh", "arcsinh"}, {"acosh", "arccosh"}, {"atanh", "arctanh"},
  {"bitwise_not", "invert"}, {"bitwise_invert", "invert"},
  {"bitwise_left_shift", "left_shift"}, {"bitwise_right_shift", "right_shift"},
});
// clang-format on

}  // namespace

const UfuncRow& find_ufunc(std::string_view name) {
  for (const UfuncRow& row : table) {
    if (row.name == name) return row;
  }
  for (const auto& [alias, meaning] : aliases) {
    if (alias == name) return find_ufunc(meaning);
  }
  fail(Error::Kind::unsupported, {}, "there is no ufunc called \"{}\"", name);
}

std::vector<std::string_view> ufunc_names() {
  std::vector<std::string_view> names;
  for (const UfuncRow& row : table) names.push_back(row.name);
  for (const auto& alias : aliases) names.push_back(alias.first);
  return names;
}

}  // namespace outboard::array
