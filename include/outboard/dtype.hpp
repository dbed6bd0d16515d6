#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

namespace outboard {

/// The type of an element, named as in NumPy.
enum class DType : std::uint8_t {
  // clang-format off
  float32, float64, int32, int64, int8, int16, uint8, uint16, uint32, uint64, boolean,
  complex64, complex128,
  // clang-format on
};

template <class T>
inline constexpr DType dtype_of = [] {
  using enum DType;
  if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
  } else if constexpr (std::is_integral_v<T>) {
    return sizeof(T) == 1 ? uint8 : sizeof(T) == 2 ? uint16 : sizeof(T) == 4 ? uint32 : uint64;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else {
    static_assert(std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>,
                  "arrays hold booleans, integers, and real or complex floats and doubles");
    return sizeof(T) == 8 ? complex64 : complex128;
  }
}();

}  // namespace outboard
