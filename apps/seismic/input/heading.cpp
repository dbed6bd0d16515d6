#include "seismic/input/heading.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "seismic/input/table.hpp"

namespace outboard::seismic {

using app::among;

std::optional<double> metres_in(std::string_view unit) {
  if (among(unit, {"", "m", "metre", "metres", "meter", "meters"})) return 1;
  if (among(unit, {"km", "kilometre", "kilometres", "kilometer", "kilometers"})) return 1000;
  if (among(unit, {"ft", "foot", "feet"})) return 0.3048;
  return {};
}

std::optional<Heading> parse_heading(std::string_view cell) {
  std::string name = app::lower_case(cell);
  std::string unit;
  if (const std::size_t open = name.find_first_of("([/"); open != std::string::npos) {
    unit = app::trim(name.substr(open + 1, name.find_first_of(")]", open) - open - 1));
    name.erase(open);
  }
  std::ranges::replace_if(
      name, [](char c) { return c == '_' || c == '-' || c == '.' || c == '\''; }, ' ');
  std::optional<int> axis;
  for (const std::string& word : split_cells(name, ' ')) {
    if (among(word, {"x", "sx", "gx", "rx"}) && !axis) {
      axis = x_axis;
    } else if (among(word, {"y", "sy", "gy", "ry"}) && !axis) {
      axis = y_axis;
    } else if (among(word, {"z", "sz", "gz", "rz", "depth"}) && axis.value_or(z_axis) == z_axis) {
      axis = z_axis;
    } else if (metres_in(word) && unit.empty()) {
      unit = word;
    } else if (!among(word, {"source", "src", "shot", "receiver", "rec", "group", "position", "pos",
                             "coordinate", "coord", "in"})) {
      return {};
    }
  }
  if (!axis) return {};
  return Heading{.axis = *axis, .unit = unit};
}

std::vector<std::string> split_header(std::string_view text, char separator) {
  std::vector<std::string> names;
  for (const std::string& cell : split_cells(text, separator)) {
    if (separator == ' ' && !names.empty() && (cell.starts_with('(') || cell.starts_with('['))) {
      names.back() += cell;
    } else {
      names.push_back(cell);
    }
  }
  return names;
}

}  // namespace outboard::seismic
