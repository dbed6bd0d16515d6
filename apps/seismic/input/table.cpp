#include "seismic/input/table.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "common/text.hpp"

namespace outboard::seismic {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// The digits of "1,234,567", or nothing if the groups are not those of thousands.
std::optional<std::string> without_groups(std::string_view whole) {
  const std::size_t first = whole.find_first_not_of("0123456789");
  if (first == std::string_view::npos) return std::string(whole);
  if (first == 0 || first > 3 || whole[0] == '0' || (whole.size() - first) % 4 != 0) return {};
  if (std::string_view(".,' ").find(whole[first]) == std::string_view::npos) return {};
  std::string digits(whole.substr(0, first));
  for (std::size_t at = first; at < whole.size(); at += 4) {
    const std::string_view group = whole.substr(at + 1, 3);
    if (whole[at] != whole[first] || !std::ranges::all_of(group, is_digit)) return {};
    digits += group;
  }
  return digits;
}

}  // namespace

std::vector<std::string> split_cells(std::string_view line, char separator) {
  std::vector<std::string> cells;
  std::string cell;
  const auto finish = [&] {
    if (separator != ' ' || !cell.empty()) cells.emplace_back(app::trim(cell));
    cell.clear();
  };
  bool in_quotes = false;
  for (const char letter : line) {
    if (letter == '"') {
      in_quotes = !in_quotes;
    } else if (!in_quotes && (letter == separator || (separator == ' ' && letter == '\t'))) {
      finish();
    } else {
      cell += letter;
    }
  }
  finish();
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> parse_number(std::string_view cell, char mark) {
  const bool negative = cell.starts_with('-');
  if (negative || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t end_of_whole =
      std::min({cell.find(mark), cell.find_first_of("eE"), cell.size()});
  std::optional<std::string> text = without_groups(cell.substr(0, end_of_whole));
  if (!text) return {};
  for (const char letter : cell.substr(end_of_whole)) *text += letter == mark ? '.' : letter;

  double value = 0;
  const char* end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return {};
  return negative ? -value : value;
}

std::string with_plain_characters(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> replacements{{
      {"\u00a0", " "},  // no-break space
      {"\u202f", " "},  // narrow no-break space
      {"\u2009", " "},  // thin space
      {"\u200b", ""},   // zero-width space
      {"\u2212", "-"},
      {"\u2019", "'"},
  }};
  std::string result;
  while (!text.empty()) {
    const auto* match = std::ranges::find_if(
        replacements, [&](const auto& pair) { return text.starts_with(pair.first); });
    const bool found = match != replacements.end();
    result += found ? match->second : text.substr(0, 1);
    text.remove_prefix(found ? match->first.size() : 1);
  }
  return result;
}

}  // namespace outboard::seismic
