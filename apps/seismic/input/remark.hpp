#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboard::seismic {

/// What a title or a comment says about a table of positions.
struct Remark {
  /// The axes in the order of the columns, if the line does no more than list them.
  std::vector<int> axes;
  /// For each axis, the metres in the unit that the line plainly gives it.
  std::array<std::optional<double>, 3> metres;
  /// A unit other than metres that may or may not be that of the positions.
  std::string doubtful_unit;
  /// Whether the line is no plain list, yet may say that the columns are not x, (y,) z.
  bool doubtful_order = false;
};

/// "x and z in km" gives an order and a unit, "Receivers (ft)" a unit, and "A 2 km line at 20 m
/// depth along x" nothing.
Remark read_remark(std::string_view text);

/// Whether a word is one that people use to name a coordinate, in any convention.
bool names_a_coordinate(std::string_view word);

}  // namespace outboard::seismic
