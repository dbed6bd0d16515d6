#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

namespace outboard::seismic {

/// How a file stores one number.
struct Encoding {
  enum class Kind : std::uint8_t {
    ieee,         ///< 2, 4 or 8 bytes.
    long_double,  ///< 12 or 16 bytes: x87 extended precision with padding, or IEEE quadruple.
    ibm,          ///< 4 bytes.
    integer,      ///< 1 to 8 bytes.
    natural,      ///< 1 to 8 bytes, without a sign.
  };

  Kind kind = Kind::ieee;
  int bytes = 4;
  std::endian order = std::endian::little;
};

/// Fills `values` with the numbers at the start of `bytes`.
void decode(std::string_view bytes, const Encoding& encoding, std::span<double> values);
/// One integer of `bytes.size()` bytes.
std::uint64_t decode_natural(std::string_view bytes, std::endian order);
std::int64_t decode_integer(std::string_view bytes, std::endian order);

}  // namespace outboard::seismic
