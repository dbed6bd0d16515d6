#include "support/text.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace outboard {

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      result += {'\\', letter};
    } else if (letter == '\n') {
      result += "\\n";
    } else if (letter == '\t') {
      result += "\\t";
    } else if (code < 0x20 || code == 0x7f) {
      result += fmt::format("\\x{:02x}", code);
    } else {
      result += letter;
    }
  }
  return result + '"';
}

std::string format_bytes(double bytes) {
  static constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
  constexpr double rounds_to_thousand = 999.5;
  if (std::abs(bytes) < rounds_to_thousand) return fmt::format("{:.0f} B", bytes);
  std::size_t unit = 0;
  bytes /= 1000;
  for (; std::abs(bytes) >= rounds_to_thousand && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  auto first = text.find_first_not_of(separators);
  while (first != std::string_view::npos) {
    const auto end = text.find_first_of(separators, first);
    pieces.emplace_back(text.substr(first, end - first));
    first = text.find_first_not_of(separators, end);
  }
  return pieces;
}

}  // namespace outboard
