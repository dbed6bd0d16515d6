#include "transform/block_floats.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/build.hpp"
#include "support/error.hpp"
#include "support/infinity.hpp"
#include "support/text.hpp"

// Algebra stops at anything but the four operations. So where a sum or a product below is wrapped
// in another operator, that also keeps its rounding and its range as they are written.

namespace outboard::transform {
namespace {

using namespace ir;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// A half float's fields.
constexpr int fraction_bits = 10;
constexpr int least_exponent = -24;
constexpr int sign_bit = 0x8000;
constexpr int half_infinity = 0x7C00;
constexpr int half_nan = 0x7E00;

constexpr int integer_one = 32766;
constexpr int integer_infinity = 32767;
constexpr int integer_nan = -32768;

Expr like(double value, const Expr& other) { return constant(Value::of_real(value, other.type())); }
Expr word(int value) { return number(value, Type::i32); }
/// In vectors this is one instruction, and `abs` three.
Expr magnitude(const Expr& value) { return op(OpCode::copysign, {value, like(1, value)}); }
/// Unlike `min`, it spends nothing on keeping a NaN.
Expr lesser(const Expr& a, const Expr& b) { return select(less(a, b), a, b); }
Expr is_finite(const Expr& value) { return less(magnitude(value), like(infinity, value)); }
Expr is_negative(const Expr& value) { return less(value, number(0, value.type())); }

/// The sum has no room for a fraction. Unlike `rint`, this runs in vectors everywhere.
Expr nearest_integer(const Expr& small) {
  const Expr shift = like(small.type() == Type::f32 ? 0x1.8p23 : 0x1.8p52, small);
  return magnitude(small + shift) - shift;
}

Expr extreme(OpCode code, const BlockValues& block) {
  const Symbol k("k", Type::i64);
  const Expr value = block.at(k);
  const Expr neutral = like(code == OpCode::min ? infinity : -infinity, value);
  return reduce(code, {k, block.begin, block.end}, select(is_finite(value), value, neutral));
}

// Codes are worked out as reals, which hold them exactly and keep all lanes of one width.

Expr half_code(const Expr& unit, const Expr& value) {
  // It counts the least half floats, and is halved until it has no more bits than the format.
  Expr count = lesser(magnitude(unit), like(1, unit)) * like(std::ldexp(1, -least_exponent), unit);
  Expr exponent = like(0, unit);
  for (const int step : {8, 4, 2, 1}) {
    const Expr is_long = at_most(like(std::ldexp(1, fraction_bits + step), unit), count);
    count = select(is_long, count * like(std::ldexp(1, -step), unit), count);
    exponent = exponent + select(is_long, like(step << fraction_bits, unit), like(0, unit));
  }
  const Expr reserved =
      select(equal(value, value), like(half_infinity, unit), like(half_nan, unit));
  const Expr bits = select(is_finite(value), exponent + nearest_integer(count), reserved);
  return select(is_negative(unit), bits - like(sign_bit, unit), bits);
}

Expr integer_code(const Expr& unit, const Expr& value) {
  const Expr steps = op(OpCode::copysign, {lesser(magnitude(unit), like(1, unit)), unit}) *
                     like(integer_one, unit);
  const Expr endless =
      select(is_negative(value), like(-integer_infinity, unit), like(integer_infinity, unit));
  return select(is_finite(value), nearest_integer(steps),
                select(equal(value, value), endless, like(integer_nan, unit)));
}

/// What a code stands for. That of a reserved code is the value itself.
struct Unit {
  Expr value;
  Expr is_reserved;
};

Unit half_unit(const Expr& code, const Expr& zero) {
  const Expr bits = op(OpCode::bit_and, {code, word(sign_bit - 1)});
  const Expr shift = max(op(OpCode::shift_right, {bits, word(fraction_bits)}) - word(1), word(0));
  const Expr count = op(OpCode::shift_left, {bits - shift * word(1 << fraction_bits), shift});
  const Expr is_reserved = at_most(word(half_infinity), bits);
  const Expr size = select(
      is_reserved,
      select(equal(bits, word(half_infinity)), like(infinity, zero), like(not_a_number, zero)),
      cast(count, zero.type()) * like(std::ldexp(1, least_exponent), zero));
  return {select(is_negative(code), -size, size), is_reserved};
}

Unit integer_unit(const Expr& code, const Expr& zero) {
  const Expr steps = cast(code, zero.type());
  const Expr is_reserved = less(like(integer_one, zero), magnitude(steps));
  const Expr reserved =
      select(equal(steps, like(integer_nan, zero)), like(not_a_number, zero),
             select(is_negative(steps), like(-infinity, zero), like(infinity, zero)));
  return {select(is_reserved, reserved, steps * like(1.0 / integer_one, zero)), is_reserved};
}

}  // namespace

BlockFormat block_format(std::string_view name, const Location& where) {
  if (name == "bfp16") return BlockFormat::bfp16;
  if (name == "bint16") return BlockFormat::bint16;
  fail(Error::Kind::value, where,
       "{} is not a kind of block floating point.\nUse \"bfp16\" or \"bint16\".", in_quotes(name));
}

Expr lowest(const BlockValues& block) { return extreme(OpCode::min, block); }
Expr highest(const BlockValues& block) { return extreme(OpCode::max, block); }

Expr block_bias(const Expr& low, const Expr& high) {
  // Their sum may overflow.
  const auto half = [](const Expr& end) {
    return op(OpCode::copysign, {end * like(0.5, end), end});
  };
  const Expr only = select(equal(low, high), low, like(0, low));
  return convert(select(less(low, high), half(low) + half(high), only), Type::f64);
}

Expr block_scale(const Expr& high, const Expr& bias) {
  const Expr reach = high - convert(bias, high.type());
  // With a few roundings to spare, no finite value is decoded as an infinity.
  const Expr most =
      like(reach.type() == Type::f32 ? 0x1.fffff8p127 : 0x1.ffffffffffffcp1023, reach);
  const Expr room = most - magnitude(convert(bias, reach.type()));
  return convert(clamp(reach, like(0, reach), room), Type::f64);
}

Expr encoded(BlockFormat format, const Expr& value, const Expr& scale, const Expr& bias) {
  const Type type = value.type();
  const Expr reach = convert(scale, type);
  // A divisor that follows the value never becomes a reciprocal, which might be a denormal.
  const Expr divisor =
      select(is_finite(value) && less(like(0, value), reach), reach, like(1, value));
  const Expr unit = (value - convert(bias, type)) / divisor;
  const Expr code =
      format == BlockFormat::bfp16 ? half_code(unit, value) : integer_code(unit, value);
  return cast(cast(code, Type::i32), Type::i16);
}

Expr decoded(BlockFormat format, const Expr& code, const Expr& scale, const Expr& bias, Type type) {
  const auto unit_of = format == BlockFormat::bfp16 ? half_unit : integer_unit;
  const auto [unit, is_reserved] = unit_of(cast(code, Type::i32), real(0, type));
  return select(is_reserved, unit, convert(bias, type) + convert(scale, type) * unit);
}

bool are_finite(BlockFormat format, std::span<const std::int16_t> codes) {
  const bool is_half = format == BlockFormat::bfp16;
  int largest = 0;
  for (const int code : codes)
    largest = std::max(largest, is_half ? code & (sign_bit - 1) : std::abs(code));
  return largest < (is_half ? half_infinity : integer_infinity);
}

}  // namespace outboard::transform
