#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboard::seismic {

using Cells = std::vector<std::string>;

struct Line {
  std::string_view text;  ///< Without the # of a comment.
  std::int64_t number = 0;
  bool is_comment = false;
};

/// A file of positions, without its empty rows.
struct Table {
  std::string file;
  int rank = 2;
  std::vector<Line> lines;

  Table(std::string_view text, std::string name, int model_rank);

  /// "shots.csv:7".
  [[nodiscard]] std::string place(const Line& line) const;
  /// "x and z".
  [[nodiscard]] const char* needed() const { return rank == 2 ? "x and z" : "x, y and z"; }
};

struct Column {
  std::size_t index = 0;
  std::optional<double> metres;  ///< In one of its units, if anything gives them.
};

/// How the rows of a table hold positions.
struct Form {
  char separator = ',';
  std::array<std::optional<Column>, 3> columns;
  std::optional<std::size_t> unit_column;  ///< Which gives each row a unit of its own.
  Cells header;                            ///< Empty if there is none.
  std::size_t first_line = 0;              ///< Lines from here on are rows, or else comments.
};

/// Tells the titles, the header and the units from the rows, or refuses a table that leaves doubt.
Form find_form(const Table& table);

/// With either decimal mark.
bool is_number(const std::string& cell);

}  // namespace outboard::seismic
