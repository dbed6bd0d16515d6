#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "seismic/geometry.hpp"

namespace outboard::seismic {

inline constexpr std::int64_t most_positions = 10'000'000;

/// Sources or receivers, each with the line of `file` that gave it.
struct Positions {
  std::string file;
  std::vector<Point> points;
  std::vector<std::int64_t> lines;

  void add(const Point& point, std::int64_t line);
  /// "shots.csv:7".
  [[nodiscard]] std::string place(std::size_t index) const;
};

/// Reads a table of positions as a person or a spreadsheet saves it; docs/seismic.md lists the
/// forms. A table that can be read in two ways is refused.
Positions parse_positions(std::string_view text, const std::string& file, int rank);

}  // namespace outboard::seismic
