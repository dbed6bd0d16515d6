#include "ir/ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <type_traits>

#include "ir/build.hpp"
#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::ir {
namespace {

using Values = std::span<const Value>;
using Operands = std::span<const Expr>;
using Partials = std::vector<Expr>;
/// Holds any sum or product of two 64-bit integers, so that overflow can be seen afterwards.
__extension__ using Wide = __int128;

std::int64_t largest(Type type) {
  return type == Type::i32 ? std::numeric_limits<std::int32_t>::max()
                           : std::numeric_limits<std::int64_t>::max();
}

std::optional<Value> narrow(Wide value, Type type) {
  if (value > largest(type) || value < -largest(type) - 1) return std::nullopt;
  return Value::of_integer(static_cast<std::int64_t>(value), type);
}

/// Applies `function` to the operands as values of the C++ type `T`.
template <class T, class Function>
std::optional<Value> apply_as(const Function& function, Values values, Type result) {
  const auto get = [&](std::size_t i) {
    return std::is_floating_point_v<T> ? static_cast<T>(values[i].real)
                                       : static_cast<T>(values[i].integer);
  };
  const auto outcome = [&] {
    if constexpr (std::is_invocable_v<Function, T>) {
      return function(get(0));
    } else if constexpr (std::is_invocable_v<Function, T, T>) {
      return function(get(0), get(1));
    } else {
      return function(get(0), get(1), get(2));
    }
  }();
  if (result == Type::boolean) return Value::of_bool(outcome != 0);
  if (is_real(result)) return Value::of_real(static_cast<double>(outcome), result);
  return narrow(static_cast<Wide>(outcome), result);
}

template <auto function>
std::optional<Value> on_reals(Values values, Type result) {
  return values[0].type == Type::f32 ? apply_as<float>(function, values, result)
                                     : apply_as<double>(function, values, result);
}

template <auto function>
std::optional<Value> on_integers(Values values, Type result) {
  return apply_as<Wide>(function, values, result);
}

template <auto function>
std::optional<Value> on_numbers(Values values, Type result) {
  return is_real(values[0].type) ? on_reals<function>(values, result)
                                 : on_integers<function>(values, result);
}

std::optional<Value> convert(Values values, Type result) {
  const Value& from = values[0];
  if (result == Type::boolean) return Value::of_bool(from.integer != 0 || from.real != 0);
  if (!is_real(from.type)) {
    if (result == Type::f32) return Value::of_real(static_cast<float>(from.integer), result);
    if (result == Type::f64) return Value::of_real(static_cast<double>(from.integer), result);
    return narrow(from.integer, result);
  }
  if (is_real(result)) return Value::of_real(from.real, result);
  return std::abs(from.real) < 1e30 ? narrow(static_cast<Wide>(from.real), result) : std::nullopt;
}

std::optional<Value> choose(Values values, Type /*result*/) {
  return values[values[0].integer != 0 ? 1 : 2];
}

template <class T>
bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

// As in NumPy, a NaN wins in `min` and `max`, and an integer divided by zero is zero.
constexpr auto lesser = [](auto a, auto b) { return a < b || is_nan(a) ? a : b; };
constexpr auto greater = [](auto a, auto b) { return a > b || is_nan(a) ? a : b; };
constexpr auto magnitude = [](auto a) { return a <= 0 ? 0 - a : a; };
constexpr auto signum = [](auto a) { return a > 0 ? 1 : a < 0 ? -1 : a; };
constexpr auto quotient = [](Wide a, Wide b) { return b == 0 ? 0 : a / b; };
constexpr auto remainder = [](Wide a, Wide b) { return b == 0 ? 0 : a % b; };
constexpr auto floor_remainder = [](Wide a, Wide b) { return b == 0 ? 0 : (a % b + b) % b; };
constexpr auto floor_quotient = [](Wide a, Wide b) {
  return quotient(a - floor_remainder(a, b), b);
};

Expr like(int value, const Expr& other) { return number(value, other.type()); }
Partials either(const Expr& first_chosen, const Expr& result) {
  const Expr first = select(first_chosen, like(1, result), like(0, result));
  return {first, like(1, result) - first};
}
Expr erf_slope(const Expr& x) {
  return constant(Value::of_real(2 * std::numbers::inv_sqrtpi, x.type())) *
         op(OpCode::exp, {-(x * x)});
}

using enum OpCode;
using S = Signature;

// clang-format off
const auto table = std::to_array<OpInfo>({
  {add, "add", 2, S::numeric, 1, on_numbers<std::plus{}>,
   [](Operands, const Expr& y) { return Partials{like(1, y), like(1, y)}; },
   {.infix = "+"}, "+", 4},
  {sub, "sub", 2, S::numeric, 1, on_numbers<std::minus{}>,
   [](Operands, const Expr& y) { return Partials{like(1, y), like(-1, y)}; },
   {.infix = "-"}, "-", 4},
  {mul, "mul", 2, S::numeric, 1, on_numbers<std::multiplies{}>,
   [](Operands x, const Expr&) { return Partials{x[1], x[0]}; },
   {.infix = "*"}, "*", 5},
  {div, "div", 2, S::real, 6, on_reals<std::divides{}>,
   [](Operands x, const Expr& y) { return Partials{like(1, y) / x[1], -y / x[1]}; },
   {.infix = "/"}, "/", 5},
  {neg, "neg", 1, S::numeric, 1, on_numbers<std::negate{}>,
   [](Operands, const Expr& y) { return Partials{like(-1, y)}; },
   {.infix = "-"}},
  {fma, "fma", 3, S::real, 1, on_reals<[](auto a, auto b, auto c) { return std::fma(a, b, c); }>,
   [](Operands x, const Expr& y) { return Partials{x[1], x[0], like(1, y)}; },
   {.real = "__builtin_fma$(a, b, c)"}},
  {OpCode::min, "min", 2, S::numeric, 2, on_numbers<lesser>,
   [](Operands x, const Expr& y) { return either(less(x[0], x[1]), y); },
   {.real = "a < b || a != a ? a : b", .integer = "a < b ? a : b",
    .vector = "SELECT((a < b) | (a != a), a, b)"}},
  {OpCode::max, "max", 2, S::numeric, 2, on_numbers<greater>,
   [](Operands x, const Expr& y) { return either(less(x[1], x[0]), y); },
   {.real = "a > b || a != a ? a : b", .integer = "a > b ? a : b",
    .vector = "SELECT((a > b) | (a != a), a, b)"}},
  {OpCode::abs, "abs", 1, S::numeric, 1, on_numbers<magnitude>,
   [](Operands x, const Expr& y) {
     return Partials{ir::select(less(x[0], like(0, y)), like(-1, y), like(1, y))}; },
   {.real = "__builtin_fabs$(a)", .integer = "a < 0 ? -a : a",
    .vector = "SELECT(a <= 0, 0 - a, a)"}},

  {OpCode::floor_div, "floor_div", 2, S::integer, 10, on_integers<floor_quotient>, nullptr,
   {.integer = "b == 0 ? 0 : b == -1 ? -a : a / b - (a % b != 0 && (a < 0) != (b < 0))"}},
  {OpCode::floor_mod, "floor_mod", 2, S::integer, 10, on_integers<floor_remainder>, nullptr,
   {.integer = "b == 0 || b == -1 ? 0 : a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0)"}},
  {trunc_div, "trunc_div", 2, S::integer, 10, on_integers<quotient>, nullptr,
   {.integer = "b == 0 ? 0 : b == -1 ? -a : a / b"}},
  {trunc_mod, "trunc_mod", 2, S::integer, 10, on_integers<remainder>, nullptr,
   {.integer = "b == 0 || b == -1 ? 0 : a % b"}},

  {floor, "floor", 1, S::real, 1, on_reals<[](auto a) { return std::floor(a); }>, nullptr,
   {.real = "__builtin_floor$(a)"}},
  {ceil, "ceil", 1, S::real, 1, on_reals<[](auto a) { return std::ceil(a); }>, nullptr,
   {.real = "__builtin_ceil$(a)"}},
  {sign, "sign", 1, S::real, 2, on_reals<signum>, nullptr,
   {.real = "a > 0 ? 1 : a < 0 ? -1 : a"}},
  {sqrt, "sqrt", 1, S::real, 8, on_reals<[](auto a) { return std::sqrt(a); }>,
   [](Operands, const Expr& y) { return Partials{like(1, y) / (y + y)}; },
   {.real = "__builtin_sqrt$(a)"}},
  {exp, "exp", 1, S::real, 100, on_reals<[](auto a) { return std::exp(a); }>,
   [](Operands, const Expr& y) { return Partials{y}; },
   {.real = "__builtin_exp$(a)"}},
  {OpCode::log, "log", 1, S::real, 100, on_reals<[](auto a) { return std::log(a); }>,
   [](Operands x, const Expr& y) { return Partials{like(1, y) / x[0]}; },
   {.real = "__builtin_log$(a)"}},
  {sin, "sin", 1, S::real, 100, on_reals<[](auto a) { return std::sin(a); }>,
   [](Operands x, const Expr&) { return Partials{op(cos, {x[0]})}; },
   {.real = "__builtin_sin$(a)"}},
  {cos, "cos", 1, S::real, 100, on_reals<[](auto a) { return std::cos(a); }>,
   [](Operands x, const Expr&) { return Partials{-op(sin, {x[0]})}; },
   {.real = "__builtin_cos$(a)"}},
  {tan, "tan", 1, S::real, 200, on_reals<[](auto a) { return std::tan(a); }>,
   [](Operands, const Expr& y) { return Partials{like(1, y) + y * y}; },
   {.real = "__builtin_tan$(a)"}},
  {tanh, "tanh", 1, S::real, 200, on_reals<[](auto a) { return std::tanh(a); }>,
   [](Operands, const Expr& y) { return Partials{like(1, y) - y * y}; },
   {.real = "__builtin_tanh$(a)"}},
  {pow, "pow", 2, S::real, 200, on_reals<[](auto a, auto b) { return std::pow(a, b); }>,
   [](Operands x, const Expr& y) {
     return Partials{x[1] * op(pow, {x[0], x[1] - like(1, y)}), y * op(OpCode::log, {x[0]})}; },
   {.real = "__builtin_pow$(a, b)"}},
  {asin, "asin", 1, S::real, 200, on_reals<[](auto a) { return std::asin(a); }>,
   [](Operands, const Expr& y) { return Partials{like(1, y) / op(cos, {y})}; },
   {.real = "__builtin_asin$(a)"}},
  {acos, "acos", 1, S::real, 200, on_reals<[](auto a) { return std::acos(a); }>,
   [](Operands, const Expr& y) { return Partials{like(-1, y) / op(sin, {y})}; },
   {.real = "__builtin_acos$(a)"}},
  {atan, "atan", 1, S::real, 200, on_reals<[](auto a) { return std::atan(a); }>,
   [](Operands x, const Expr& y) { return Partials{like(1, y) / (like(1, y) + x[0] * x[0])}; },
   {.real = "__builtin_atan$(a)"}},
  {atan2, "atan2", 2, S::real, 200, on_reals<[](auto a, auto b) { return std::atan2(a, b); }>,
   [](Operands x, const Expr&) {
     const Expr square = x[0] * x[0] + x[1] * x[1];
     return Partials{x[1] / square, -x[0] / square}; },
   {.real = "__builtin_atan2$(a, b)"}},
  {sinh, "sinh", 1, S::real, 200, on_reals<[](auto a) { return std::sinh(a); }>,
   [](Operands x, const Expr&) { return Partials{op(cosh, {x[0]})}; },
   {.real = "__builtin_sinh$(a)"}},
  {cosh, "cosh", 1, S::real, 200, on_reals<[](auto a) { return std::cosh(a); }>,
   [](Operands x, const Expr&) { return Partials{op(sinh, {x[0]})}; },
   {.real = "__builtin_cosh$(a)"}},
  {asinh, "asinh", 1, S::real, 200, on_reals<[](auto a) { return std::asinh(a); }>,
   [](Operands, const Expr& y) { return Partials{like(1, y) / op(cosh, {y})}; },
   {.real = "__builtin_asinh$(a)"}},
  {acosh, "acosh", 1, S::real, 200, on_reals<[](auto a) { return std::acosh(a); }>,
   [](Operands, const Expr& y) { return Partials{like(1, y) / op(sinh, {y})}; },
   {.real = "__builtin_acosh$(a)"}},
  {atanh, "atanh", 1, S::real, 200, on_reals<[](auto a) { return std::atanh(a); }>,
   [](Operands x, const Expr& y) { return Partials{like(1, y) / (like(1, y) - x[0] * x[0])}; },
   {.real = "__builtin_atanh$(a)"}},
  {erf, "erf", 1, S::real, 200, on_reals<[](auto a) { return std::erf(a); }>,
   [](Operands x, const Expr&) { return Partials{erf_slope(x[0])}; },
   {.real = "__builtin_erf$(a)"}},
  {erfc, "erfc", 1, S::real, 200, on_reals<[](auto a) { return std::erfc(a); }>,
   [](Operands x, const Expr&) { return Partials{-erf_slope(x[0])}; },
   {.real = "__builtin_erfc$(a)"}},

  {lt, "lt", 2, S::comparison, 1, on_numbers<std::less{}>, nullptr, {.infix = "<"}, "<", 3},
  {le, "le", 2, S::comparison, 1, on_numbers<std::less_equal{}>, nullptr, {.infix = "<="}, "<=", 3},
  {eq, "eq", 2, S::comparison, 1, on_numbers<std::equal_to{}>, nullptr, {.infix = "=="}, "==", 3},
  {ne, "ne", 2, S::comparison, 1, on_numbers<std::not_equal_to{}>, nullptr,
   {.infix = "!="}, "!=", 3},
  {logical_and, "and", 2, S::logical, 1, on_integers<std::logical_and{}>, nullptr,
   {.infix = "&"}, "&&", 2},
  {logical_or, "or", 2, S::logical, 1, on_integers<std::logical_or{}>, nullptr,
   {.infix = "|"}, "||", 1},
  {logical_not, "not", 1, S::logical, 1, on_integers<std::logical_not{}>, nullptr,
   {.integer = "!a", .vector = "~a"}},
  {OpCode::select, "select", 3, S::choice, 1, choose,
   [](Operands x, const Expr& y) {
     const Partials branches = either(x[0], y);
     return Partials{like(0, y), branches[0], branches[1]}; },
   {.real = "a ? b : c", .integer = "a ? b : c", .vector = "SELECT(a, b, c)"}},
  {OpCode::cast, "cast", 1, S::conversion, 1, convert,
   [](Operands x, const Expr& y) { return Partials{like(is_real(x[0].type()) ? 1 : 0, y)}; },
   {}},
});
// clang-format on

bool accepts(Signature signature, Type type) {
  switch (signature) {
    case S::numeric:
    case S::comparison: return type != Type::boolean;
    case S::real: return is_real(type);
    case S::integer: return is_integer(type);
    case S::logical: return type == Type::boolean;
    case S::choice: return true;
    case S::conversion: break;
  }
  return false;
}

}  // namespace

std::span<const OpInfo> op_table() { return table; }

const OpInfo& info(OpCode code) { return table[static_cast<std::size_t>(code)]; }

Type result_type(OpCode code, std::span<const Expr> operands) {
  const OpInfo& row = info(code);
  if (std::ssize(operands) == row.arity) {
    const bool chooses = row.signature == S::choice;
    const Type type = operands.back().type();
    const auto alike = [&](const Expr& operand) { return operand.type() == type; };
    if (accepts(row.signature, type) && std::ranges::all_of(operands.subspan(chooses), alike) &&
        (!chooses || operands[0].type() == Type::boolean)) {
      return row.signature == S::comparison ? Type::boolean : type;
    }
  }
  fail(Error::Kind::type, {}, "{} does not take ({})", row.name,
       join(operands, ", ", [](const Expr& operand) { return info(operand.type()).name; }));
}

std::optional<Value> identity(OpCode code, Type type) {
  if (!accepts(info(code).signature, type)) return std::nullopt;
  const auto value = [&](std::int64_t integer, double real) {
    return is_real(type) ? Value::of_real(real, type) : Value::of_integer(integer, type);
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (code) {
    case add:
    case logical_or: return value(0, 0);
    case mul:
    case logical_and: return value(1, 1);
    case OpCode::min: return value(largest(type), infinity);
    case OpCode::max: return value(-largest(type) - 1, -infinity);
    default: return std::nullopt;
  }
}

}  // namespace outboard::ir
