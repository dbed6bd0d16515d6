#pragma once

#include <string>
#include <string_view>

namespace outboard {

inline constexpr std::size_t digest_length = 32;

/// A 128-bit hash in hexadecimal. It guards against accidents, not against forgery.
std::string digest(std::string_view bytes);

}  // namespace outboard
