#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboard::seismic {

/// Splits a line at `separator`, where a space stands for any run of blanks. Cells lose their
/// quotes and the blanks around them, and empty cells at the end are dropped.
std::vector<std::string> split_cells(std::string_view line, char separator);

/// The value of a cell in which `mark`, a point or a comma, is the decimal mark. Thousands may be
/// set apart by the other one, by a space or by an apostrophe.
std::optional<double> parse_number(std::string_view cell, char mark);

/// Replaces the spaces and minus signs of word processors by plain ones.
std::string with_plain_characters(std::string_view text);

}  // namespace outboard::seismic
