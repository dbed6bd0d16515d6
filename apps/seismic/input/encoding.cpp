#include "seismic/input/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

namespace outboard::seismic {
namespace {

/// An IEEE number from its sign and exponent, and the fraction that follows its leading one.
double assemble(std::uint64_t head, int exponent_bits, double fraction) {
  const int all_ones = (1 << exponent_bits) - 1;
  const int exponent = static_cast<int>(head & all_ones);
  const double sign = (head >> exponent_bits & 1) != 0 ? -1 : 1;
  if (exponent == all_ones) {
    return fraction == 0 ? sign * std::numeric_limits<double>::infinity() : std::nan("");
  }
  if (exponent == 0) return sign * std::ldexp(fraction, 1 - all_ones / 2);
  return sign * std::ldexp(1 + fraction, exponent - all_ones / 2);
}

double from_ieee(std::uint64_t bits, int bytes) {
  if (bytes == 8) return std::bit_cast<double>(bits);
  if (bytes == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return assemble(bits >> 10, 5, static_cast<double>(bits & 0x3ff) / 1024);
}

double from_ibm(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 24 & 0x7f) - 64;
  const double magnitude = std::ldexp(static_cast<double>(bits & 0xffffff), 4 * exponent - 24);
  return (bits >> 31) != 0 ? -magnitude : magnitude;
}

/// NumPy gives both kinds of long double one name, and leaves rubbish in the padding of the x87
/// kind. That kind shows itself by a leading one that is stored, and by a modest exponent where a
/// quadruple has the middle of its fraction.
double from_long_double(std::string_view stored, std::endian order) {
  std::string little(stored);
  if (order == std::endian::big) std::ranges::reverse(little);
  const auto field = [&](std::size_t first, std::size_t count) {
    return decode_natural(std::string_view(little).substr(first, count), std::endian::little);
  };
  const auto modest = [](std::uint64_t head) {
    return std::abs(static_cast<int>(head & 0x7fff) - 0x3fff) < 40;
  };
  const bool looks_extended = (field(0, 8) >> 63) != 0 && modest(field(8, 2));
  if (little.size() == 16 && !looks_extended && modest(field(14, 2))) {
    return assemble(field(14, 2), 15, std::ldexp(static_cast<double>(field(6, 8)), -64));
  }
  return assemble(field(8, 2), 15, std::ldexp(static_cast<double>(field(0, 8) << 1), -64));
}

double decode_one(std::string_view bytes, const Encoding& encoding) {
  const std::endian order = encoding.order;
  switch (encoding.kind) {
    case Encoding::Kind::ieee: return from_ieee(decode_natural(bytes, order), encoding.bytes);
    case Encoding::Kind::long_double: return from_long_double(bytes, order);
    case Encoding::Kind::ibm: return from_ibm(decode_natural(bytes, order));
    case Encoding::Kind::integer: return static_cast<double>(decode_integer(bytes, order));
    case Encoding::Kind::natural: break;
  }
  return static_cast<double>(decode_natural(bytes, order));
}

template <class T>
void decode_native(std::string_view bytes, std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    T value;
    std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
    values[i] = value;
  }
}

}  // namespace

std::uint64_t decode_natural(std::string_view bytes, std::endian order) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char byte = bytes[order == std::endian::big ? i : bytes.size() - 1 - i];
    bits = bits << 8 | static_cast<unsigned char>(byte);
  }
  return bits;
}

std::int64_t decode_integer(std::string_view bytes, std::endian order) {
  const auto unused = 64 - 8 * bytes.size();
  return static_cast<std::int64_t>(decode_natural(bytes, order) << unused) >> unused;
}

void decode(std::string_view bytes, const Encoding& encoding, std::span<double> values) {
  if (encoding.kind == Encoding::Kind::ieee && encoding.order == std::endian::native) {
    if (encoding.bytes == 4) return decode_native<float>(bytes, values);
    if (encoding.bytes == 8) return decode_native<double>(bytes, values);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = decode_one(bytes.substr(i * encoding.bytes, encoding.bytes), encoding);
  }
}

}  // namespace outboard::seismic
