#include <algorithm>
#include <array>
#include <numbers>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/promotion.hpp"
#include "array/functions/python_numbers.hpp"
#include "array/functions/python_operators.hpp"
#include "array/trace.hpp"
#include "outboard/array/elementwise.hpp"
#include "support/error.hpp"

namespace outboard::array::python {
namespace {

using ir::Expr;
using ir::OpCode;
using Arguments = const std::vector<Array>&;
using X = const Expr&;

Expr real_of(const Array& x) { return number_of(to_float(x)).real; }
Array weak(X value) {
  return scalar(value, value.type() == ir::Type::boolean ? DType::boolean : DType::float64, true);
}

void check_domain(X outside) { check(!outside, Error::Kind::value, "math domain error"); }
void check_range(X result, X finite_operands) {
  check(!is_infinite(result) || !finite_operands, Error::Kind::overflow, "math range error");
}

// Arguments outside a function's domain. NaN never is.
Expr nowhere(X /*x*/) { return ir::boolean(false); }
Expr not_positive(X x) { return ir::at_most(x, like(x, 0)); }
Expr infinite(X x) { return is_infinite(x); }
Expr beyond_one(X x) { return ir::less(like(x, 1), magnitude(x)); }
Expr one_or_beyond(X x) { return ir::at_most(like(x, 1), magnitude(x)); }
Expr below_one(X x) { return ir::less(x, like(x, 1)); }
Expr minus_one_or_below(X x) { return ir::at_most(x, like(x, -1)); }
Expr is_whole(X x) { return ir::equal(ir::op(OpCode::floor, {x}), x); }
Expr gamma_pole(X x) { return not_positive(x) && is_whole(x); }
Expr finite_pole(X x) { return gamma_pole(x) && is_finite(x); }

template <OpCode code, Expr (*outside)(X) = nowhere>
Array of_one_real(Arguments arguments) {
  const Expr x = real_of(arguments[0]);
  check_domain(outside(x));
  return weak(ir::op(code, {x}));
}

/// For a function that can overflow.
template <OpCode code, Expr (*outside)(X) = nowhere>
Array growing(Arguments arguments) {
  Array result = of_one_real<code, outside>(arguments);
  check_range(real_of(result), is_finite(real_of(arguments[0])));
  // These have no derivative. A variable remembers the user's line, for the error that says so.
  if (code == OpCode::gamma || code == OpCode::lgamma)
    return weak(Trace::current().let(real_of(result)));
  return result;
}

template <OpCode code>
Array of_two_reals(Arguments x) {
  return weak(ir::op(code, {real_of(x[0]), real_of(x[1])}));
}

template <OpCode code>
Array rounded_to_int(Arguments x) {
  return to_int(is_inexact(x[0].dtype()) ? of_one_real<code>(x) : x[0]);
}

template <Expr (*test)(const Number&)>
Array tested(Arguments x) {
  return weak(test(real_of(x[0])));
}

Array logarithm(Arguments x) {
  const auto natural = [](const Array& y) { return of_one_real<OpCode::log, not_positive>({y}); };
  const Array result = natural(x[0]);
  return x.size() == 1 ? result : result / natural(x[1]);
}

Array real_power(Arguments arguments) {
  const Expr x = real_of(arguments[0]);
  const Expr y = real_of(arguments[1]);
  const Expr finite = is_finite(x) && is_finite(y);
  check_domain(finite && ((is_negative(x) && !is_whole(y)) || (!is_nonzero(x) && is_negative(y))));
  Array result = weak(raise_to(x, y).real);
  check_range(real_of(result), finite);
  return result;
}

Array remainder(Arguments arguments) {
  const Expr x = real_of(arguments[0]);
  const Expr y = real_of(arguments[1]);
  check_domain((is_infinite(x) || !is_nonzero(y)) && !is_nan(x) && !is_nan(y));
  return of_two_reals<OpCode::fmod>(arguments);
}

Array length(Arguments x) {
  Array result = x.empty() ? 0.0 : of_one_real<OpCode::abs>(x);
  for (std::size_t i = 1; i < x.size(); ++i) result = of_two_reals<OpCode::hypot>({result, x[i]});
  return result;
}

Expr natural_of(const Array& x) {
  const Expr value = index_of(x);
  check(ir::at_most(0, value), Error::Kind::value, "it is not defined for {}", {value});
  return value;
}

Array factorial(Arguments x) {
  const Expr n = natural_of(x[0]);
  check(ir::at_most(n, 20), Error::Kind::overflow,
        "the factorial of {} does not fit in 64 bits. Use math.gamma.", {n});
  const ir::Symbol k("k", ir::Type::i64);
  return integer(ir::reduce(OpCode::mul, {k, 1, n + 1}, k));
}

Array integer_root(Arguments x) {
  const Expr n = natural_of(x[0]);
  const Expr root = ir::op(OpCode::sqrt, {convert(n, DType::float64).real});
  // Rounding can only have made it too large.
  const Expr guess = convert(root, DType::int64).real;
  return integer(ir::select(ir::less(n, guess * guess), guess - 1, guess));
}

struct Row {
  std::string_view name;
  Array (*function)(Arguments);
  std::size_t fewest = 1;
  std::size_t most = fewest;
};

const auto math_table = std::to_array<Row>({
    {"sqrt", of_one_real<OpCode::sqrt, is_negative>},
    {"cbrt", of_one_real<OpCode::cbrt>},
    {"exp", growing<OpCode::exp>},
    {"exp2", growing<OpCode::exp2>},
    {"expm1", growing<OpCode::expm1>},
    {"log", logarithm, 1, 2},
    {"log2", of_one_real<OpCode::log2, not_positive>},
    {"log10", of_one_real<OpCode::log10, not_positive>},
    {"log1p", of_one_real<OpCode::log1p, minus_one_or_below>},
    {"pow", real_power, 2},
    {"sin", of_one_real<OpCode::sin, infinite>},
    {"cos", of_one_real<OpCode::cos, infinite>},
    {"tan", of_one_real<OpCode::tan, infinite>},
    {"asin", of_one_real<OpCode::asin, beyond_one>},
    {"acos", of_one_real<OpCode::acos, beyond_one>},
    {"atan", of_one_real<OpCode::atan>},
    {"atan2", of_two_reals<OpCode::atan2>, 2},
    {"hypot", length, 0, SIZE_MAX},
    {"sinh", growing<OpCode::sinh>},
    {"cosh", growing<OpCode::cosh>},
    {"tanh", of_one_real<OpCode::tanh>},
    {"asinh", of_one_real<OpCode::asinh>},
    {"acosh", of_one_real<OpCode::acosh, below_one>},
    {"atanh", of_one_real<OpCode::atanh, one_or_beyond>},
    {"erf", of_one_real<OpCode::erf>},
    {"erfc", of_one_real<OpCode::erfc>},
    {"gamma", growing<OpCode::gamma, gamma_pole>},
    {"lgamma", growing<OpCode::lgamma, finite_pole>},
    {"radians", [](Arguments x) { return to_float(x[0]) * radians_per_degree; }},
    {"degrees", [](Arguments x) { return to_float(x[0]) * (180 / std::numbers::pi); }},
    {"fabs", of_one_real<OpCode::abs>},
    {"copysign", of_two_reals<OpCode::copysign>, 2},
    {"nextafter", of_two_reals<OpCode::nextafter>, 2},
    {"fmod", remainder, 2},
    {"floor", rounded_to_int<OpCode::floor>},
    {"ceil", rounded_to_int<OpCode::ceil>},
    {"trunc", rounded_to_int<OpCode::trunc>},
    {"isnan", tested<is_nan>},
    {"isinf", tested<is_infinite>},
    {"isfinite", tested<is_finite>},
    {"factorial", factorial},
    {"isqrt", integer_root},
});

}  // namespace

std::vector<std::string_view> math_names() {
  std::vector<std::string_view> names;
  for (const Row& row : math_table) names.push_back(row.name);
  return names;
}

Array call_math(std::string_view name, const std::vector<Array>& arguments) {
  return operation(fmt::format("math.{}", name), [&] {
    const auto* row = std::ranges::find(math_table, name, &Row::name);
    if (row == math_table.end())
      fail(Error::Kind::unsupported, {}, "this function is not supported");
    if (arguments.size() < row->fewest || arguments.size() > row->most) {
      fail(Error::Kind::type, {}, "it does not take {} arguments", arguments.size());
    }
    return row->function(arguments);
  });
}

}  // namespace outboard::array::python
