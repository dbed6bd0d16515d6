#include "ir/ops.hpp"

#include <array>
#include <cmath>

#include "helpers/program.hpp"
#include "helpers/surroundings.hpp"
#include "ir/build.hpp"
#include "ir/parser.hpp"
#include "ir/printer.hpp"
#include "ir/traverse.hpp"

namespace outboard::ir {
namespace {

using testing::HasSubstr;

std::optional<Value> evaluate(const Expr& closed) {
  if (const auto* number = closed.as<Const>()) return number->value;
  std::vector<Value> in;
  for (const Expr& child : children(closed)) in.push_back(evaluate(child).value());
  return info(closed.as<Op>()->code).evaluate(in, closed.type());
}

Expr expression(const std::string& text) {
  return parse("program array ieee do { let x = " + text + " }").body[0].as<Let>()->value;
}

TEST(Operators, RowsFollowTheirCodes) {
  ASSERT_EQ(op_table().size(), static_cast<std::size_t>(OpCode::cast) + 1);
  for (const OpInfo& row : op_table()) EXPECT_EQ(&info(row.code), &row) << row.name;
  for (const TypeInfo& row : type_table) EXPECT_EQ(&info(row.type), &row) << row.name;
  for (const RoutineInfo& row : routine_table()) EXPECT_EQ(&info(row.routine), &row) << row.name;
}

// The expectations are NumPy's.
constexpr std::pair<const char*, const char*> known_values[]{
    {"2 + 3 * 4 - 5", "9"},
    {"f32(16777216) + f32(1)", "f32(16777216)"},
    {"f64(16777216) + f64(1)", "f64(16777217)"},
    {"f32(1) / f32(-0)", "f32(-inf)"},
    {"neg(f64(0))", "f64(-0)"},
    {"fma(f32(4097), f32(4097), f32(-16785408))", "f32(1)"},
    {"min(2, -3)", "-3"},
    {"max(f32(2), f32(-3))", "f32(2)"},
    {"min(f32(nan), f32(1))", "f32(nan)"},
    {"min(f32(1), f32(nan))", "f32(nan)"},
    {"max(f64(nan), f64(1))", "f64(nan)"},
    {"max(f64(1), f64(nan))", "f64(nan)"},
    {"abs(f32(-0))", "f32(0)"},
    {"abs(i32(-4))", "i32(4)"},
    {"floor_div(-7, 2)", "-4"},
    {"floor_div(7, -2)", "-4"},
    {"floor_div(-7, -2)", "3"},
    {"floor_div(-8, 2)", "-4"},
    {"floor_div(7, 0)", "0"},
    {"floor_mod(-7, 3)", "2"},
    {"floor_mod(7, -3)", "-2"},
    {"floor_mod(7, 0)", "0"},
    {"floor_mod(-9223372036854775808, -1)", "0"},
    {"trunc_div(-7, 2)", "-3"},
    {"trunc_mod(-7, 3)", "-1"},
    {"trunc_mod(7, -3)", "1"},
    {"floor(f32(-0.5))", "f32(-1)"},
    {"sqrt(f64(6.25))", "f64(2.5)"},
    {"exp(f32(1))", "f32(2.7182817)"},
    {"log(f32(2))", "f32(0.6931472)"},
    {"sin(f32(1))", "f32(0.84147096)"},
    {"cos(f32(1))", "f32(0.5403023)"},
    {"tan(f32(1))", "f32(1.5574077)"},
    {"tanh(f32(1))", "f32(0.7615942)"},
    {"ceil(f32(-1.5))", "f32(-1)"},
    {"sign(f32(-3))", "f32(-1)"},
    {"sign(f32(0))", "f32(0)"},
    {"sign(f32(nan))", "f32(nan)"},
    {"asin(f32(1))", "f32(1.5707964)"},
    {"acos(f32(-1))", "f32(3.1415927)"},
    {"atan(f32(1))", "f32(0.7853982)"},
    {"atan2(f32(0), f32(-1))", "f32(3.1415927)"},
    {"sinh(f32(1))", "f32(1.1752012)"},
    {"cosh(f32(0.6931472))", "f32(1.25)"},
    {"asinh(f32(0.75))", "f32(0.6931472)"},
    {"acosh(f32(1.25))", "f32(0.6931472)"},
    {"atanh(f32(0.5))", "f32(0.54930615)"},
    {"erf(f32(1))", "f32(0.8427008)"},
    {"erfc(f32(1))", "f32(0.1572992)"},
    {"pow(f64(-2), f64(3))", "f64(-8)"},
    {"9223372036854775807 + 1", "-9223372036854775808"},
    {"i32(65536) * i32(32768)", "i32(-2147483648)"},
    {"u64(18446744073709551615) * u64(18446744073709551615)", "u64(1)"},
    {"u8(3) - u8(4)", "u8(255)"},
    {"abs(i8(-128))", "i8(-128)"},
    {"neg(u16(1))", "u16(65535)"},
    {"floor_div(-9223372036854775808, -1)", "-9223372036854775808"},
    {"floor_div(u64(18446744073709551615), u64(2))", "u64(9223372036854775807)"},
    {"max(u64(9223372036854775808), u64(1))", "u64(9223372036854775808)"},
    {"cast(i8, 200)", "i8(-56)"},
    {"cast(u32, i8(-1))", "u32(4294967295)"},
    {"cast(u64, f64(1e19))", "u64(10000000000000000000)"},
    {"cast(f32, u64(18446744073709551615))", "f32(1.8446744e+19)"},
    {"true == (false != true)", "true"},
    {"bit_and(12, 10)", "8"},
    {"bit_or(12, 10)", "14"},
    {"bit_xor(12, -1)", "-13"},
    {"bit_not(u8(1))", "u8(254)"},
    {"shift_left(i8(3), i8(6))", "i8(-64)"},
    {"shift_left(1, 64)", "0"},
    {"shift_left(i32(1), i32(-1))", "i32(0)"},
    {"shift_right(-9, 1)", "-5"},
    {"shift_right(i16(-9), i16(-1))", "i16(-1)"},
    {"shift_right(u64(18446744073709551615), u64(64))", "u64(0)"},
    {"int_pow(-3, 3)", "-27"},
    {"int_pow(u8(3), u8(200))", "u8(161)"},
    {"int_pow(0, 0)", "1"},
    {"sign(-7)", "-1"},
    {"sign(f64(-0))", "f64(0)"},
    {"trunc(f32(-0.7))", "f32(-0)"},
    {"rint(f64(2.5))", "f64(2)"},
    {"rint(f64(-0.5))", "f64(-0)"},
    {"exp2(f32(-2))", "f32(0.25)"},
    {"expm1(f64(1e-20))", "f64(1e-20)"},
    {"log2(f32(8))", "f32(3)"},
    {"log10(f64(1000))", "f64(3)"},
    {"log1p(f64(-1))", "f64(-inf)"},
    {"cbrt(f32(-8))", "f32(-2)"},
    {"hypot(f64(inf), f64(nan))", "f64(inf)"},
    {"copysign(f32(2), f32(-0))", "f32(-2)"},
    {"fmod(f64(-7.5), f64(2))", "f64(-1.5)"},
    {"nextafter(f32(1), f32(2))", "f32(1.0000001)"},
    {"gamma(f64(5))", "f64(24)"},
    {"lgamma(f32(3))", "f32(0.6931472)"},
    {"9007199254740992 < 9007199254740993", "true"},
    {"f32(nan) <= f32(nan)", "false"},
    {"f32(0) == f32(-0)", "true"},
    {"f32(nan) != f32(nan)", "true"},
    {"true && false", "false"},
    {"true || true && false", "true"},
    {"not(true)", "false"},
    {"select(false, 1, 2)", "2"},
    {"cast(i32, f64(-2.9))", "i32(-2)"},
    {"cast(bool, f32(nan))", "true"},
    {"cast(bool, 4294967296)", "true"},
    {"cast(f64, true)", "f64(1)"},
    {"cast(f32, 9007199791611905)",
     "f32(9007200000000000)"},  // Rounding through f64 would give less.
};

TEST(Operators, GiveKnownValues) {
  std::vector<bool> covered(op_table().size());
  for (const auto& [text, expected] : known_values) {
    const Expr expr = expression(text);
    EXPECT_EQ(print(constant(evaluate(expr).value())), expected) << text;
    for_each_node(expr, [&](const Expr& node) {
      if (const auto* applied = node.as<Op>()) covered[static_cast<int>(applied->code)] = true;
    });
  }
  EXPECT_THAT(covered, testing::Each(true));
}

TEST(Operators, ARealThatDoesNotFitAnIntegerHasNoValue) {
  for (const char* text : {"cast(i64, f32(1e19))", "cast(i32, f64(inf))", "cast(u8, f64(-1))",
                           "cast(i8, f32(128))", "cast(u64, f64(nan))"}) {
    EXPECT_FALSE(evaluate(expression(text))) << text;
  }
}

TEST(Operators, NeverConvertTheirOperands) {
  for (const char* text : {"f32(1) + f64(1)", "1 + i32(1)", "1 / 2", "floor_div(f32(1), f32(1))",
                           "true + true", "true < false", "1 && 1", "select(1, 2, 3)",
                           "select(true, 2, i32(3))", "min(1)", "neg()"}) {
    EXPECT_THAT(test::message_of(Error::Kind::value, [&] { expression(text); }),
                HasSubstr("does not take"));
  }
}

TEST(Operators, IdentitiesChangeNothing) {
  int reducers = 0;
  for (const OpInfo& row : op_table()) {
    for (const char* text :
         {"true", "false", "i32(-2147483648)", "9223372036854775807", "u64(18446744073709551615)",
          "u8(0)", "f32(-inf)", "f64(inf)", "f64(0.3)"}) {
      const Expr value = expression(text);
      const auto start = identity(row.code, value.type());
      if (!start) continue;
      ++reducers;
      EXPECT_EQ(print(constant(*evaluate(op(row.code, {constant(*start), value})))), text);
    }
  }
  EXPECT_EQ(reducers, 4 * 7 + 3 * 4 + 2 * 2);
}

TEST(Operators, PartialsMatchFiniteDifferences) {
  const auto real_of = [](double x) { return constant(Value::of_real(x, Type::f64)); };
  for (const OpInfo& row : op_table()) {
    const bool chooses = row.signature == Signature::choice;
    if (row.signature == Signature::integer || row.signature == Signature::logical ||
        row.signature == Signature::comparison) {
      EXPECT_EQ(row.partials, nullptr) << row.name;
      continue;
    }
    if (row.code == OpCode::gamma || row.code == OpCode::lgamma) {
      EXPECT_THAT(test::message_of(Error::Kind::unsupported, [&] { row.partials({}, 0); }),
                  HasSubstr("cannot be differentiated"));
      continue;
    }
    for (const auto& point : {std::array{0.7, 1.3, -0.4}, {1.3, 0.3, 2.0}, {-0.6, 1.6, 0.8}}) {
      const auto moved = [&](int operand, double by) {
        std::vector<Expr> in;
        for (int i = 0; i < row.arity; ++i)
          in.push_back(real_of(point[i] + (i == operand ? by : 0)));
        if (chooses) in[0] = boolean(point[0] > 0);
        return row.code == OpCode::cast ? cast(in[0], Type::f64) : op(row.code, in);
      };
      const Expr result = moved(0, 0);
      if (std::isnan(evaluate(result)->real)) continue;
      for (int i = 0; i < row.arity; ++i) {
        const double slope =
            (evaluate(moved(i, 1e-6))->real - evaluate(moved(i, -1e-6))->real) / 2e-6;
        const double partial =
            row.partials ? evaluate(row.partials(children(result), result).at(i))->real : 0;
        EXPECT_NEAR(partial, slope, 1e-7) << print(result) << " by operand " << i;
      }
    }
  }
}

}  // namespace
}  // namespace outboard::ir
