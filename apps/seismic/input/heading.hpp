#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "seismic/geometry.hpp"

namespace outboard::seismic {

/// What the name of a column means: "Source X (m)" is the axis x, in metres.
struct Heading {
  int axis = x_axis;
  std::string unit;
};

/// Nothing if the name is not plainly that of an axis.
std::optional<Heading> parse_heading(std::string_view cell);

/// The length of a unit, named in lower case. No name at all means metres.
std::optional<double> metres_in(std::string_view unit);

/// The cells of a header. Between blanks, a unit in brackets belongs to the name before it.
std::vector<std::string> split_header(std::string_view text, char separator);

}  // namespace outboard::seismic
