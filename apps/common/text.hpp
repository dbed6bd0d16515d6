#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace outboard::app {

/// A number rounded to `digits` significant digits, though never within its whole part. It has no
/// exponent unless it is too large or too small for anyone to read without one.
std::string plain(double value, int digits = 7);
/// "1.5 GB".
std::string byte_size(double bytes);
/// "4.2 s", "3 min 20 s" or "2 h 5 min".
std::string time_span(double seconds);
/// "1 shot" or "2 shots".
std::string counted(std::int64_t count, std::string_view noun);
/// Text from a user's file, in quotes: shortened, and safe to print on a terminal.
std::string quote(std::string_view text);

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
bool among(std::string_view word, std::initializer_list<std::string_view> words);

/// The candidate that `word` could be a misspelling of, or nothing.
std::string_view closest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace outboard::app
