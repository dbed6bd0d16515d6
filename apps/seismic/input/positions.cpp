#include "seismic/input/positions.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "common/reject.hpp"
#include "common/text.hpp"
#include "seismic/input/heading.hpp"
#include "seismic/input/table.hpp"

namespace outboard::seismic {
namespace {

using app::among;
using app::quote;
using Cells = std::vector<std::string>;

/// In order of preference: a comma can also be a decimal mark, and a space mere padding.
constexpr std::string_view separators = ";\t|, ";

struct Line {
  std::string_view text;
  std::int64_t number = 0;
  bool is_comment = false;
};

struct Column {
  std::size_t index = 0;
  double metres = 1;  ///< In one of its units.
};

/// How the rows of a table hold positions.
struct Form {
  char separator = ',';
  std::array<std::optional<Column>, 3> columns;
  Cells header;  ///< Empty if there is none.
  std::size_t first_line = 0;
};

bool is_number(const std::string& cell) {
  return parse_number(cell, '.') || parse_number(cell, ',');
}

/// "#N/A" and its like are what a spreadsheet leaves of a value, and no comments.
bool begins_comment(std::string_view line) {
  return line.starts_with('#') &&
         !among(line.substr(0, line.find_first_of(separators)),
                {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"});
}

std::vector<Line> lines_with_content(std::string_view text) {
  std::vector<Line> lines;
  for (std::int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const bool is_comment = begins_comment(app::trim(line));
    if (is_comment) line = app::trim(line).substr(1);
    if (line.find_first_not_of(" \t,;|\"") == std::string_view::npos) continue;
    lines.push_back({.text = line, .number = number, .is_comment = is_comment});
  }
  return lines;
}

class PositionReader {
 public:
  PositionReader(std::string_view text, const std::string& file, int rank)
      : file_(file), rank_(rank), lines_(lines_with_content(text)) {}

  [[nodiscard]] Positions read() const {
    Form form = find_form();
    std::vector<Row> rows;
    for (const Line& line : std::span(lines_).subspan(form.first_line)) {
      if (line.is_comment) continue;
      Row row{.line = &line, .cells = split_cells(line.text, form.separator)};
      if (row.cells == form.header) continue;  // tables joined end to end
      if (rows.empty() && take_units(row, form)) continue;
      check_width(row, form);
      check_labels(row);
      rows.push_back(std::move(row));
    }
    if (rows.empty()) app::reject(file_, "there are no positions below the header.");

    const char mark = decimal_mark(rows, form);
    Positions positions{.file = file_};
    for (const Row& row : rows) positions.add(read_point(row, form, mark), row.line->number);
    if (rank_ == 2) flatten(positions);
    return positions;
  }

 private:
  struct Row {
    const Line* line;
    Cells cells;
  };

  [[nodiscard]] std::string place(const Line& line) const {
    return fmt::format("{}:{}", file_, line.number);
  }
  [[nodiscard]] const char* needed() const { return rank_ == 2 ? "x and z" : "x, y and z"; }

  /// The separator that makes a line a row of numbers, if any does.
  static std::optional<char> separator_of_numbers(const Line& line) {
    for (const char separator : separators) {
      const Cells cells = split_cells(line.text, separator);
      if (cells.size() > 1 && std::ranges::all_of(cells, is_number)) return separator;
    }
    return {};
  }

  /// The separator that makes a line name more than one axis, if any does.
  static std::optional<char> separator_of_names(const Line& line) {
    for (const char separator : separators) {
      const Cells names = split_header(line.text, separator);
      const auto is_axis = [](const std::string& name) { return parse_heading(name).has_value(); };
      if (std::ranges::count_if(names, is_axis) > 1) return separator;
    }
    return {};
  }

  /// The header is the last line that names axes before the numbers; a title may name some too.
  [[nodiscard]] Form find_form() const {
    std::optional<std::size_t> header;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      const Line& line = lines_[i];
      if (!line.is_comment && separator_of_numbers(line)) {
        return header ? form_with_header(*header) : form_without_header(i);
      }
      const bool outranked = header && line.is_comment && !lines_[*header].is_comment;
      if (separator_of_names(line) && !outranked) {
        header = i;
      } else if (header && !line.is_comment && !lines_[*header].is_comment &&
                 std::ranges::any_of(split_cells(line.text, *separator_of_names(lines_[*header])),
                                     is_number)) {
        break;  // a row that has a label as well as numbers
      }
    }
    if (header) return form_with_header(*header);
    if (lines_.empty()) app::reject(file_, "there are no positions in the file.");
    app::reject(place(lines_.front()),
                "found neither a header that names {} nor a row of {} numbers. The file begins {}.",
                needed(), rank_, quote(lines_.front().text));
  }

  [[nodiscard]] Form form_with_header(std::size_t at) const {
    const Line& line = lines_[at];
    Form form{.separator = *separator_of_names(line), .first_line = at + 1};
    form.header = split_header(line.text, form.separator);
    for (std::size_t index = 0; index < form.header.size(); ++index) {
      const std::string& name = form.header[index];
      const std::optional<Heading> heading = parse_heading(name);
      if (!heading) continue;
      std::optional<Column>& column = form.columns[heading->axis];
      if (column) {
        app::reject(place(line), "the columns {} and {} both give {}. Remove or rename one.",
                    quote(form.header[column->index]), quote(name), axis_names[heading->axis]);
      }
      const std::optional<double> metres = metres_in(heading->unit);
      if (!metres) {
        app::reject(place(line), "the column {} must be in m, km or ft.", quote(name));
      }
      column = Column{.index = index, .metres = *metres};
    }
    for (const int axis : axes_of(rank_)) {
      if (form.columns[axis]) continue;
      app::reject(place(line),
                  "the header {} has no column {}. A {}-D model needs {}, with z down.",
                  quote(line.text), axis_names[axis], rank_, needed());
    }
    if (line.is_comment) fit_to_rows(form);
    return form;
  }

  /// A header in a comment is often prose, such as "x and z in metres", above a program's rows.
  void fit_to_rows(Form& form) const {
    const auto below = std::span(lines_).subspan(form.first_line);
    const auto row = std::ranges::find(below, false, &Line::is_comment);
    if (row == below.end()) return;
    form.separator = separator_of_numbers(*row).value_or(form.separator);
    std::vector<Column*> named;
    for (std::optional<Column>& column : form.columns) {
      if (column) named.push_back(&*column);
    }
    if (split_cells(row->text, form.separator).size() != named.size()) return;
    std::ranges::sort(named, {}, &Column::index);
    for (std::size_t i = 0; i < named.size(); ++i) named[i]->index = i;
    form.header.resize(named.size());
  }

  [[nodiscard]] Form form_without_header(std::size_t at) const {
    Form form{.separator = *separator_of_numbers(lines_[at]), .first_line = at};
    for (int i = 0; i < rank_; ++i)
      form.columns[axes_of(rank_)[i]] = Column{.index = std::size_t(i)};

    // Titles are skipped, but not a row with a slip in it, nor a header that is not understood.
    for (std::size_t i = at; i-- > 0;) {
      if (lines_[i].is_comment) continue;
      const Cells cells = split_header(lines_[i].text, form.separator);
      const bool as_wide = std::ssize(cells) == rank_;
      const bool starts_as_a_row = !cells.empty() && is_number(cells.front());
      if (starts_as_a_row || (as_wide && std::ranges::any_of(cells, is_number))) {
        form.first_line = i;
      } else if (as_wide) {
        app::reject(place(lines_[i]),
                    "cannot tell which of the columns {} is which. Name them {}, with z down; or "
                    "if this is a title, begin it with #.",
                    quote(lines_[i].text), needed());
      }
    }
    return form;
  }

  /// Whether a row gives the units of the columns, which then apply.
  static bool take_units(const Row& row, Form& form) {
    auto columns = form.columns;
    for (std::optional<Column>& column : columns) {
      if (!column) continue;
      if (column->index >= row.cells.size()) return false;
      std::string unit = app::lower_case(row.cells[column->index]);
      std::erase_if(unit, [](char c) { return c == '(' || c == ')' || c == '[' || c == ']'; });
      const std::optional<double> metres = metres_in(unit);
      if (unit.empty() || !metres) return false;
      column->metres = *metres;
    }
    form.columns = columns;
    return true;
  }

  void check_labels(const Row& row) const {
    for (const std::string& cell : row.cells) {
      if (among(app::lower_case(cell), {"total", "sum", "mean", "average"})) {
        app::reject(place(*row.line), "the row labelled {} is no position. Remove it.",
                    quote(cell));
      }
    }
  }

  void check_width(const Row& row, const Form& form) const {
    const char* advice =
        form.separator == ',' ? " Decimal commas need semicolons between cells." : "";
    const auto width = std::ssize(row.cells);
    if (form.header.empty() && width != rank_) {
      app::reject(place(*row.line), "{} has {}, but a {}-D model needs {}.{}{}",
                  quote(row.line->text), app::counted(width, "cell"), rank_, needed(),
                  width > rank_ ? " Name the columns in a header." : "",
                  width > rank_ ? advice : "");
    }
    // Between blanks, a missing cell would shift the others.
    if (!form.header.empty() && (width > std::ssize(form.header) ||
                                 (form.separator == ' ' && width < std::ssize(form.header)))) {
      app::reject(place(*row.line), "{} has {}, but the header has {}.{}", quote(row.line->text),
                  app::counted(width, "cell"), form.header.size(), advice);
    }
  }

  /// The mark that some cell proves. Without proof, "1.234" and "1,234" are decimals only where the
  /// separator makes that the custom.
  [[nodiscard]] char decimal_mark(const std::vector<Row>& rows, const Form& form) const {
    const char custom = form.separator == ';' ? ',' : '.';
    const Row* doubtful_row = nullptr;
    std::string doubtful;
    for (const Row& row : rows) {
      for (const std::optional<Column>& column : form.columns) {
        if (!column || column->index >= row.cells.size()) continue;
        const std::string& cell = row.cells[column->index];
        const std::optional<double> with_point = parse_number(cell, '.');
        const std::optional<double> with_comma = parse_number(cell, ',');
        if (with_point.has_value() != with_comma.has_value()) return with_point ? '.' : ',';
        if (with_point != with_comma && cell.find(custom) == std::string::npos &&
            doubtful.empty()) {
          doubtful_row = &row;
          doubtful = cell;
        }
      }
    }
    if (doubtful_row == nullptr) return custom;
    const auto [small, large] =
        std::minmax({*parse_number(doubtful, '.'), *parse_number(doubtful, ',')});
    app::reject(place(*doubtful_row->line),
                "{} could mean {} or {}. Save the file without thousands separators, or with other "
                "than three decimals.",
                quote(doubtful), app::plain(small), app::plain(large));
  }

  [[nodiscard]] Point read_point(const Row& row, const Form& form, char mark) const {
    Point point{};
    for (const int axis : {x_axis, y_axis, z_axis}) {
      const std::optional<Column>& column = form.columns[axis];
      if (!column) continue;
      const std::string cell = column->index < row.cells.size() ? row.cells[column->index] : "";
      if (cell.empty() && rank_ == 2 && axis == y_axis) continue;
      if (cell.empty()) {
        app::reject(place(*row.line), "{} has no value for {}.", quote(row.line->text),
                    axis_names[axis]);
      }
      const std::optional<double> value = parse_number(cell, mark);
      if (!value && is_number(cell)) {
        app::reject(place(*row.line), "{} is {}, but other numbers in the file have a decimal {}.",
                    axis_names[axis], quote(cell), mark == '.' ? "point" : "comma");
      }
      if (!value) {
        app::reject(place(*row.line), "{} is {}, which is not a number.", axis_names[axis],
                    quote(cell));
      }
      point[axis] = *value * column->metres;
    }
    return point;
  }

  /// A 2-D model takes a column y only if it says nothing.
  static void flatten(Positions& positions) {
    const double first = positions.points.front()[y_axis];
    for (std::size_t i = 0; i < positions.points.size(); ++i) {
      double& y = positions.points[i][y_axis];
      if (y != first) {
        app::reject(positions.place(i),
                    "y changes from {} to {}, but the model is 2-D, in x and z.", app::plain(first),
                    app::plain(y));
      }
      y = 0;
    }
  }

  const std::string& file_;
  int rank_;
  std::vector<Line> lines_;
};

}  // namespace

void Positions::add(const Point& point, std::int64_t line) {
  if (std::ssize(points) == most_positions) {
    app::reject(fmt::format("{}:{}", file, line), "there can be at most {} positions.",
                most_positions);
  }
  points.push_back(point);
  lines.push_back(line);
}

std::string Positions::place(std::size_t index) const {
  return fmt::format("{}:{}", file, lines[index]);
}

Positions parse_positions(std::string_view text, const std::string& file, int rank) {
  const std::string plain_text = with_plain_characters(text);
  return PositionReader(plain_text, file, rank).read();
}

}  // namespace outboard::seismic
