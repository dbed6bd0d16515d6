#include "ir/ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>

#include "ir/build.hpp"
#include "ir/evaluation.hpp"
#include "support/error.hpp"
#include "support/infinity.hpp"
#include "support/join.hpp"

namespace outboard::ir {
namespace {

using namespace evaluation;
using Operands = std::span<const Expr>;
using Partials = std::vector<Expr>;

Expr like(int value, const Expr& other) { return number(value, other.type()); }
Partials either(const Expr& first_chosen, const Expr& result) {
  const Expr first = select(first_chosen, like(1, result), like(0, result));
  return {first, like(1, result) - first};
}
Expr near(double value, const Expr& other) { return constant(Value::of_real(value, other.type())); }
Expr erf_slope(const Expr& x) {
  return near(2 * std::numbers::inv_sqrtpi, x) * op(OpCode::exp, {-(x * x)});
}
Partials needs_digamma(Operands /*operands*/, const Expr& /*result*/) {
  fail(Error::Kind::unsupported, {}, "gamma and lgamma cannot be differentiated");
}

using enum OpCode;
using S = Signature;

// clang-format off
const auto operator_rows = std::to_array<OpInfo>({
  {add, "add", 2, S::numeric, 1, on_numbers<std::plus{}>,
   [](Operands, const Expr& y) { return Partials{like(1, y), like(1, y)}; },
   {.infix = "+"}, "+", 4},
  {sub, "sub", 2, S::numeric, 1, on_numbers<std::minus{}>,
   [](Operands, const Expr& y) { return Partials{like(1, y), like(-1, y)}; },
   {.infix = "-"}, "-", 4},
  {mul, "mul", 2, S::numeric, 1, multiply,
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
    .vector = "SELECT(LT(a, b) | NE(a, a), a, b)"}},
  {OpCode::max, "max", 2, S::numeric, 2, on_numbers<greater>,
   [](Operands x, const Expr& y) { return either(less(x[1], x[0]), y); },
   {.real = "a > b || a != a ? a : b", .integer = "a > b ? a : b",
    .vector = "SELECT(LT(b, a) | NE(a, a), a, b)"}},
  {OpCode::abs, "abs", 1, S::numeric, 1, on_numbers<magnitude>,
   [](Operands x, const Expr& y) {
     return Partials{ir::select(less(x[0], like(0, y)), like(-1, y), like(1, y))}; },
   {.real = "__builtin_fabs$(a)", .integer = "a < 0 ? -a : a",
    .vector = "SELECT(LT(a, ALL(0)), -a, a)"}},

  {OpCode::floor_div, "floor_div", 2, S::integer, 10, on_integers<floor_quotient>, nullptr,
   {.integer = "b == 0 ? 0 : b < 0 && b == -1 ? -a : a / b - (a % b != 0 && (a < 0) != (b < 0))"}},
  {OpCode::floor_mod, "floor_mod", 2, S::integer, 10, on_integers<floor_remainder>, nullptr,
   {.integer = "b == 0 || (b < 0 && b == -1) ? 0 : "
               "a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0)"}},
  {trunc_div, "trunc_div", 2, S::integer, 10, on_integers<quotient>, nullptr,
   {.integer = "b == 0 ? 0 : b < 0 && b == -1 ? -a : a / b"}},
  {trunc_mod, "trunc_mod", 2, S::integer, 10, on_integers<remainder>, nullptr,
   {.integer = "b == 0 || (b < 0 && b == -1) ? 0 : a % b"}},

  {bit_and, "bit_and", 2, S::integer, 1, on_bits<std::bit_and{}>, nullptr, {.infix = "&"}},
  {bit_or, "bit_or", 2, S::integer, 1, on_bits<std::bit_or{}>, nullptr, {.infix = "|"}},
  {bit_xor, "bit_xor", 2, S::integer, 1, on_bits<std::bit_xor{}>, nullptr, {.infix = "^"}},
  {bit_not, "bit_not", 1, S::integer, 1, on_bits<std::bit_not{}>, nullptr, {.infix = "~"}},
  {shift_left, "shift_left", 2, S::integer, 2, on_bits<shifted_left>, nullptr,
   {.integer = "(uint64_t)b < 8 * sizeof a ? (uint64_t)a << b : 0",
    .vector = "SELECT(EQ(b & LAST_BIT, b), a << (b & LAST_BIT), ALL(0))"}},
  {shift_right, "shift_right", 2, S::integer, 2, on_integers<shifted_right>, nullptr,
   {.integer = "(uint64_t)b < 8 * sizeof a ? a >> b : -(a < 0)",
    .vector = "SELECT(EQ(b & LAST_BIT, b), a >> (b & LAST_BIT), a >> LAST_BIT >> 1)"}},
  {int_pow, "int_pow", 2, S::integer, 30, on_integers<power>, nullptr,
   {.integer = "({ uint64_t p = 1; for (; b > 0; b >>= 1, a *= a) if (b & 1) p *= a; p; })"}},

  {floor, "floor", 1, S::real, 1, on_reals<[](auto a) { return std::floor(a); }>, nullptr,
   {.real = "__builtin_floor$(a)"}},
  {ceil, "ceil", 1, S::real, 1, on_reals<[](auto a) { return std::ceil(a); }>, nullptr,
   {.real = "__builtin_ceil$(a)"}},
  {sign, "sign", 1, S::numeric, 2, on_numbers<signum>, nullptr,
   {.real = "a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a", .integer = "(a > 0) - (a < 0)",
    .vector = "SELECT(LT(ALL(0), a), ALL(1), SELECT(LT(a, ALL(0)), ALL(-1), a + 0))"}},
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
  {trunc, "trunc", 1, S::real, 1, on_reals<[](auto a) { return std::trunc(a); }>, nullptr,
   {.real = "__builtin_trunc$(a)"}},
  {rint, "rint", 1, S::real, 1, on_reals<[](auto a) { return std::rint(a); }>, nullptr,
   {.real = "__builtin_rint$(a)"}},
  {exp2, "exp2", 1, S::real, 100, on_reals<[](auto a) { return std::exp2(a); }>,
   [](Operands, const Expr& y) { return Partials{near(std::numbers::ln2, y) * y}; },
   {.real = "__builtin_exp2$(a)"}},
  {expm1, "expm1", 1, S::real, 150, on_reals<[](auto a) { return std::expm1(a); }>,
   [](Operands, const Expr& y) { return Partials{y + like(1, y)}; },
   {.real = "__builtin_expm1$(a)"}},
  {log2, "log2", 1, S::real, 100, on_reals<[](auto a) { return std::log2(a); }>,
   [](Operands x, const Expr& y) { return Partials{near(std::numbers::log2e, y) / x[0]}; },
   {.real = "__builtin_log2$(a)"}},
  {log10, "log10", 1, S::real, 100, on_reals<[](auto a) { return std::log10(a); }>,
   [](Operands x, const Expr& y) { return Partials{near(std::numbers::log10e, y) / x[0]}; },
   {.real = "__builtin_log10$(a)"}},
  {log1p, "log1p", 1, S::real, 150, on_reals<[](auto a) { return std::log1p(a); }>,
   [](Operands x, const Expr& y) { return Partials{like(1, y) / (like(1, y) + x[0])}; },
   {.real = "__builtin_log1p$(a)"}},
  {cbrt, "cbrt", 1, S::real, 200, on_reals<[](auto a) { return std::cbrt(a); }>,
   [](Operands, const Expr& y) { return Partials{like(1, y) / (like(3, y) * y * y)}; },
   {.real = "__builtin_cbrt$(a)"}},
  {hypot, "hypot", 2, S::real, 100, on_reals<[](auto a, auto b) { return std::hypot(a, b); }>,
   [](Operands x, const Expr& y) { return Partials{x[0] / y, x[1] / y}; },
   {.real = "__builtin_hypot$(a, b)"}},
  {copysign, "copysign", 2, S::real, 1,
   on_reals<[](auto a, auto b) { return std::copysign(a, b); }>,
   [](Operands x, const Expr& y) {
     return Partials{op(sign, {x[0]}) * op(sign, {y}), like(0, y)}; },
   {.real = "__builtin_copysign$(a, b)",
    .vector = "(BITS)a ^ (((BITS)a ^ (BITS)b) & (BITS)ALL(-0.0))"}},
  {fmod, "fmod", 2, S::real, 100, on_reals<[](auto a, auto b) { return std::fmod(a, b); }>,
   [](Operands x, const Expr& y) { return Partials{like(1, y), (y - x[0]) / x[1]}; },
   {.real = "__builtin_fmod$(a, b)"}},
  {nextafter, "nextafter", 2, S::real, 30,
   on_reals<[](auto a, auto b) { return std::nextafter(a, b); }>,
   [](Operands, const Expr& y) { return Partials{like(1, y), like(0, y)}; },
   {.real = "__builtin_nextafter$(a, b)"}},
  {gamma, "gamma", 1, S::real, 400, on_reals<[](auto a) { return std::tgamma(a); }>,
   needs_digamma,
   {.real = "__builtin_tgamma$(a)"}},
  {lgamma, "lgamma", 1, S::real, 300, on_reals<[](auto a) { return std::lgamma(a); }>,
   needs_digamma,
   {.real = "__builtin_lgamma$(a)"}},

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
   {.integer = "!a", .vector = "a ^ ALL(1)"}},
  {OpCode::select, "select", 3, S::choice, 1, choose,
   [](Operands x, const Expr& y) {
     const Partials branches = either(x[0], y);
     return Partials{like(0, y), branches[0], branches[1]}; },
   {.real = "a ? b : c", .integer = "a ? b : c"}},
  {OpCode::cast, "cast", 1, S::conversion, 1, convert,
   [](Operands x, const Expr& y) { return Partials{like(is_real(x[0].type()) ? 1 : 0, y)}; },
   {}},
});
// clang-format on

bool accepts(const OpInfo& row, Type type) {
  switch (row.signature) {
    case S::numeric:
    case S::comparison: return type != Type::boolean || row.code == eq || row.code == ne;
    case S::real: return is_real(type);
    case S::integer: return is_integer(type);
    case S::logical: return type == Type::boolean;
    case S::choice: return true;
    case S::conversion: break;
  }
  return false;
}

}  // namespace

std::span<const OpInfo> op_table() { return operator_rows; }

const OpInfo& info(OpCode code) { return operator_rows[static_cast<std::size_t>(code)]; }

Type result_type(OpCode code, std::span<const Expr> operands) {
  const OpInfo& row = info(code);
  if (std::ssize(operands) == row.arity) {
    const bool chooses = row.signature == S::choice;
    const Type type = operands.back().type();
    const auto alike = [&](const Expr& operand) { return operand.type() == type; };
    if (accepts(row, type) && std::ranges::all_of(operands.subspan(chooses), alike) &&
        (!chooses || operands[0].type() == Type::boolean)) {
      return row.signature == S::comparison ? Type::boolean : type;
    }
  }
  fail(Error::Kind::type, {}, "{} does not take ({})", row.name,
       join(operands, ", ", [](const Expr& operand) { return info(operand.type()).name; }));
}

std::optional<Value> identity(OpCode code, Type type) {
  if (!accepts(info(code), type)) return std::nullopt;
  const auto value = [&](Wide integer, double real) {
    return is_real(type) ? Value::of_real(real, type)
                         : Value::of_integer(static_cast<std::int64_t>(integer), type);
  };
  switch (code) {
    case add:
    case bit_or:
    case bit_xor:
    case logical_or: return value(0, 0);
    case mul:
    case logical_and: return value(1, 1);
    case bit_and: return value(-1, 0);
    case OpCode::min: return value(largest(type), infinity);
    case OpCode::max: return value(least(type), -infinity);
    default: return std::nullopt;
  }
}

}  // namespace outboard::ir
