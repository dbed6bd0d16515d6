#include "seismic/input/table_form.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "common/reject.hpp"
#include "common/text.hpp"
#include "seismic/input/heading.hpp"
#include "seismic/input/remark.hpp"
#include "seismic/input/table.hpp"

namespace outboard::seismic {
namespace {

using app::among;
using app::quote;
using app::reject;

/// In order of preference: a comma can also be a decimal mark, and a space mere padding.
constexpr std::string_view separators = ";\t|, ";

/// "#N/A" and its like are what a spreadsheet leaves of a value, and no comments.
bool begins_comment(std::string_view line) {
  return line.starts_with('#') &&
         !among(line.substr(0, line.find_first_of(separators)),
                {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"});
}

bool has_digit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

/// The separator that makes a line a row of numbers, if any does.
std::optional<char> separator_of_numbers(const Line& line) {
  for (const char separator : separators) {
    const Cells cells = split_cells(line.text, separator);
    // In "10,5 200" the comma is a decimal mark, and the space sets no thousands apart.
    const auto is_cell = [&](const std::string& cell) {
      return is_number(cell) && (separator != ',' || cell.find(' ') == std::string::npos ||
                                 line.text.find(", ") != std::string_view::npos);
    };
    if (cells.size() > 1 && std::ranges::all_of(cells, is_cell)) return separator;
  }
  return {};
}

/// The separator that makes a line name more than one axis, if any does.
std::optional<char> separator_of_names(const Line& line) {
  for (const char separator : separators) {
    const Cells names = split_header(line.text, separator);
    const auto is_axis = [](const std::string& name) { return parse_heading(name).has_value(); };
    if (std::ranges::count_if(names, is_axis) > 1) return separator;
  }
  return {};
}

/// What a header says, before it is checked.
struct Header {
  std::size_t line = 0;
  char separator = ',';
  Cells names;
  std::optional<Remark> list;  ///< If it is a phrase that lists the axes, and no row of names.
};

/// Nothing if the line is a title. One that mentions axes, as "At 20 m depth along x" does, is told
/// from a header by how it fits the row below.
std::optional<Header> as_header(const Table& table, std::size_t at) {
  const Line& line = table.lines[at];
  const Remark remark = read_remark(line.text);
  const std::optional<char> separator = separator_of_names(line);
  if (!separator && remark.axes.size() < 2) return {};

  const auto below = std::span(table.lines).subspan(at + 1);
  const auto row = std::ranges::find_if(
      below, [](const Line& other) { return !other.is_comment && has_digit(other.text); });
  Header header{.line = at, .separator = separator.value_or(' ')};
  header.names = split_header(line.text, header.separator);
  const bool in_cells = !line.is_comment && header.separator != ' ';
  if (row == below.end()) return separator ? std::optional(header) : std::nullopt;
  if (in_cells && (row->text.find(header.separator) != std::string_view::npos) &&
      (split_cells(row->text, header.separator).size() != remark.axes.size() ||
       header.names.size() == remark.axes.size())) {
    return header;
  }

  header.separator = separator_of_numbers(*row).value_or(header.separator);
  const std::size_t width = split_cells(row->text, header.separator).size();
  const bool is_phrase = std::ranges::any_of(header.names, [](const std::string& name) {
    return is_number(name) || among(app::lower_case(name), {"along", "at", "and", "in", "then"});
  });
  if (separator && !is_phrase && width == header.names.size() && width != remark.axes.size())
    return header;
  if (remark.axes.size() > 1) {
    header.list = remark;
    header.names.resize(remark.axes.size());
    return header;
  }
  const bool all_axes = std::ranges::all_of(
      header.names, [](const std::string& name) { return parse_heading(name).has_value(); });
  return all_axes ? std::optional(header) : std::nullopt;
}

void name_columns(const Table& table, const Line& line, Form& form) {
  for (std::size_t index = 0; index < form.header.size(); ++index) {
    const std::string& name = form.header[index];
    if (among(app::lower_case(name), {"unit", "units"})) form.unit_column = index;
    const std::optional<Heading> heading = parse_heading(name);
    if (!heading) continue;
    std::optional<Column>& column = form.columns[heading->axis];
    if (column) {
      reject(table.place(line), "the columns {} and {} both give {}. Remove or rename one.",
             quote(form.header[column->index]), quote(name), axis_names[heading->axis]);
    }
    const std::optional<double> metres = metres_in(heading->unit);
    if (!metres) reject(table.place(line), "the column {} must be in m, km or ft.", quote(name));
    column = Column{.index = index, .metres = heading->unit.empty() ? std::nullopt : metres};
  }
}

Form form_with_header(const Table& table, const Header& header) {
  const Line& line = table.lines[header.line];
  Form form{.separator = header.separator, .header = header.names, .first_line = header.line + 1};
  if (header.list) {
    for (std::size_t index = 0; const int axis : header.list->axes)
      form.columns[axis] = Column{.index = index++, .metres = header.list->metres[axis]};
  } else {
    name_columns(table, line, form);
  }
  for (const int axis : axes_of(table.rank)) {
    if (form.columns[axis]) continue;
    reject(table.place(line), "the header {} has no column {}. A {}-D model needs {}, with z down.",
           quote(line.text), axis_names[axis], table.rank, table.needed());
  }
  return form;
}

bool is_word(const std::string& text) {
  return !has_digit(text) && text.size() > 1 && !metres_in(app::lower_case(text)) &&
         !among(app::lower_case(text), {"nan", "inf", "na", "n/a", "null", "none"});
}

/// Whether the cells of a line above the first clean row are a row with a label or a slip in it.
/// `loose` says that the separators may be mere punctuation.
bool is_faulty_row(const Cells& cells, int rank, bool loose) {
  int run = 0;
  for (const std::string& cell : cells) {
    run = is_number(cell) && !cell.ends_with(',') && !cell.ends_with('.') ? run + 1 : 0;
    if (run == rank) return true;
  }
  if (std::ranges::none_of(cells, is_number)) {
    return std::ssize(cells) == rank && std::ranges::all_of(cells, [](const std::string& cell) {
             return has_digit(cell.substr(0, 1));
           });
  }
  if (!loose) return std::ssize(cells) == rank || is_number(cells.front());
  return std::ranges::none_of(cells, [](const std::string& cell) {
    return std::ranges::any_of(split_cells(cell, ' '), is_word);
  });
}

/// Titles are skipped, but not a row with a fault, nor a header that is not understood.
Form form_without_header(const Table& table, std::size_t at) {
  Form form{.separator = *separator_of_numbers(table.lines[at]), .first_line = at};
  for (std::size_t index = 0; const int axis : axes_of(table.rank))
    form.columns[axis] = Column{.index = index++};

  const auto has_prose_commas = [](const Line& line) {
    return line.text.find(", ") != std::string_view::npos;
  };
  for (std::size_t i = at; i-- > 0;) {
    const Line& line = table.lines[i];
    const Cells cells = split_header(line.text, form.separator);
    const bool loose =
        form.separator == ' ' || (has_prose_commas(line) && !has_prose_commas(table.lines[at]));
    if (!line.is_comment && is_faulty_row(cells, table.rank, loose)) {
      form.first_line = i;
      continue;
    }
    const Remark remark = read_remark(line.text);
    const bool gives_units = remark.axes.empty() && remark.metres[x_axis];
    const bool may_be_names =
        !line.is_comment && std::ssize(cells) == table.rank && !gives_units &&
        (std::ranges::any_of(cells, names_a_coordinate) || (!loose && !has_digit(line.text)));
    if (may_be_names || remark.doubtful_order) {
      reject(table.place(line),
             "cannot tell which of the columns {} is which. Add a header that names them {}, with "
             "z down.",
             quote(line.text), table.needed());
    }
  }
  return form;
}

/// The header is the last line that names axes before the numbers.
Form find_columns(const Table& table, std::optional<Header>& header) {
  for (std::size_t i = 0; i < table.lines.size(); ++i) {
    const Line& line = table.lines[i];
    if (!line.is_comment && separator_of_numbers(line)) {
      return header ? form_with_header(table, *header) : form_without_header(table, i);
    }
    const bool under_names = header && !table.lines[header->line].is_comment;
    if (under_names && line.is_comment) continue;
    if (std::optional<Header> found = as_header(table, i)) {
      header = std::move(found);
    } else if (header && !line.is_comment &&
               std::ranges::count_if(split_cells(line.text, header->separator), is_number) > 1) {
      break;  // a row that has a label as well as numbers
    }
  }
  if (header) return form_with_header(table, *header);
  if (table.lines.empty()) reject(table.file, "there are no positions in the file.");
  reject(table.place(table.lines.front()),
         "found neither a header that names {} nor a row of {} numbers. The file begins {}.",
         table.needed(), table.rank, quote(table.lines.front().text));
}

/// Whether a line gives a unit under each column, which then applies.
bool take_row_of_units(const Line& line, Form& form) {
  const Cells cells = split_cells(line.text, form.separator);
  auto columns = form.columns;
  for (std::optional<Column>& column : columns) {
    if (!column) continue;
    if (column->index >= cells.size()) return false;
    std::string unit = app::lower_case(cells[column->index]);
    std::erase_if(unit, [](char c) { return c == '(' || c == ')' || c == '[' || c == ']'; });
    column->metres = metres_in(unit);
    if (unit.empty() || !column->metres) return false;
  }
  form.columns = columns;
  return true;
}

[[noreturn]] void reject_units(const Table& table, const Line& line) {
  reject(table.place(line),
         "{} leaves the units of the positions in doubt. Give each column its unit in a header, "
         "as in \"{}\"; they may be m, km or ft.",
         quote(line.text), table.rank == 2 ? "x (m), z (m)" : "x (m), y (m), z (m)");
}

/// Gives the columns that have no unit of their own the one that titles and comments state.
void take_stated_units(const Table& table, const Line* header, Form& form) {
  const auto own = form.columns;
  const Line* last_statement = header;
  bool among_rows = false;
  for (std::size_t i = 0; i < table.lines.size(); ++i) {
    const Line& line = table.lines[i];
    const bool is_row = i >= form.first_line && !line.is_comment;
    among_rows = among_rows || is_row;
    if (is_row || &line == header) continue;
    const Remark remark = read_remark(line.text);
    const auto index_of = [&](int axis) {
      return form.columns[axis] ? form.columns[axis]->index : 0;
    };
    if (among_rows && !std::ranges::is_sorted(remark.axes, {}, index_of)) {
      reject(table.place(line), "{} changes the order of the columns. Use one order throughout.",
             quote(line.text));
    }
    for (const int axis : axes_of(table.rank)) {
      if (own[axis]->metres && !among_rows) continue;
      if (!remark.doubtful_unit.empty() && !own[axis]->metres) reject_units(table, line);
      const std::optional<double> stated = remark.metres[axis];
      std::optional<double>& metres = form.columns[axis]->metres;
      if (!stated) continue;
      if (metres.value_or(among_rows ? 1 : *stated) != *stated) reject_units(table, line);
      metres = stated;
      last_statement = &line;
    }
  }
  const auto any_column = [&](auto holds) {
    return std::ranges::any_of(axes_of(table.rank),
                               [&](int axis) { return holds(form.columns[axis]->metres); });
  };
  if (any_column([](std::optional<double> metres) { return !metres; }) &&
      any_column([](std::optional<double> metres) { return metres.value_or(1) != 1; })) {
    reject_units(table, *last_statement);
  }
}

}  // namespace

Table::Table(std::string_view text, std::string name, int model_rank)
    : file(std::move(name)), rank(model_rank) {
  for (std::int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const bool is_comment = begins_comment(app::trim(line));
    if (is_comment) line = app::trim(line).substr(1);
    if (line.find_first_not_of(" \t,;|\"") == std::string_view::npos) continue;
    lines.push_back({.text = line, .number = number, .is_comment = is_comment});
  }
}

std::string Table::place(const Line& line) const { return fmt::format("{}:{}", file, line.number); }

bool is_number(const std::string& cell) {
  return parse_number(cell, '.') || parse_number(cell, ',');
}

Form find_form(const Table& table) {
  std::optional<Header> header;
  Form form = find_columns(table, header);
  if (header && form.first_line < table.lines.size() &&
      take_row_of_units(table.lines[form.first_line], form)) {
    ++form.first_line;
  }
  take_stated_units(table, header ? &table.lines[header->line] : nullptr, form);
  return form;
}

}  // namespace outboard::seismic
