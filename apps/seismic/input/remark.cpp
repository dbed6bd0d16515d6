#include "seismic/input/remark.hpp"

#include <algorithm>
#include <cctype>

#include "common/text.hpp"
#include "seismic/input/heading.hpp"

namespace outboard::seismic {
namespace {

using app::among;

struct Word {
  std::string text;
  bool bracketed = false;
};

std::vector<Word> words_of(std::string_view line) {
  std::vector<Word> words;
  bool in_word = false, after_bracket = false;
  for (const char letter : app::lower_case(line)) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_part = std::isalnum(code) != 0 || code > 127 || letter == '_' || letter == '/';
    if (is_part && !in_word) words.push_back({.bracketed = after_bracket});
    if (is_part) words.back().text += letter;
    in_word = is_part;
    if (letter != ' ') after_bracket = letter == '(' || letter == '[';
  }
  return words;
}

bool is_figure(std::string_view word) { return !word.empty() && word[0] >= '0' && word[0] <= '9'; }

bool is_other_unit(std::string_view word) {
  return among(word, {"mm", "cm", "millimetres", "millimeters", "centimetres", "centimeters", "kft",
                      "miles", "yd", "yards", "inches", "deg", "degrees"});
}

bool speaks_of_order(std::string_view word) {
  return among(word, {"column", "columns", "col", "cols", "order", "format", "first", "second",
                      "then", "followed"});
}

/// The words that can stand in a list of axes without changing its meaning.
bool is_filler(std::string_view word) {
  return speaks_of_order(word) ||
         among(word, {"and",       "by",       "the",       "of",         "are",        "is",
                      "in",        "all",      "both",      "unit",       "units",      "source",
                      "sources",   "shot",     "shots",     "receiver",   "receivers",  "position",
                      "positions", "location", "locations", "coordinate", "coordinates"});
}

/// Whether a word suggests that a unit is that of something other than the positions.
bool casts_doubt(std::string_view word) {
  return names_a_coordinate(word) ||
         among(word, {"from", "not", "was", "were", "converted", "originally", "original",
                      "spacing", "interval", "length", "model", "grid"});
}

/// "2 km" and "km 12" are a length and a place, and say nothing of the table.
bool is_quantity(const std::vector<Word>& words, std::size_t at) {
  return (at > 0 && is_figure(words[at - 1].text)) ||
         (at + 1 < words.size() && is_figure(words[at + 1].text));
}

bool is_announced(const std::vector<Word>& words, std::size_t at) {
  return words[at].bracketed || (at > 0 && among(words[at - 1].text, {"in", "unit", "units"}));
}

/// Nothing unless every word is an axis, a unit or a filler. A unit serves the axes named since
/// the last unit; with none named before it, it serves all.
std::optional<Remark> read_list(const std::vector<Word>& words) {
  Remark remark;
  std::vector<int> waiting;
  for (const Word& word : words) {
    if (const std::optional<double> metres = metres_in(word.text)) {
      if (waiting.empty()) waiting = {x_axis, y_axis, z_axis};
      for (const int axis : waiting) {
        if (remark.metres[axis].value_or(*metres) != *metres && remark.axes.empty()) return {};
        if (!remark.metres[axis] || waiting.size() < 3) remark.metres[axis] = metres;
      }
      waiting.clear();
    } else if (const std::optional<Heading> heading = parse_heading(word.text)) {
      if (!metres_in(heading->unit) || std::ranges::count(remark.axes, heading->axis) > 0)
        return {};
      remark.axes.push_back(heading->axis);
      if (heading->unit.empty()) {
        waiting.push_back(heading->axis);
      } else {
        remark.metres[heading->axis] = metres_in(heading->unit);
      }
    } else if (!is_filler(word.text)) {
      return {};
    }
  }
  return remark;
}

bool hints_at_another_order(const std::vector<Word>& words) {
  const bool about_order = std::ranges::any_of(words, speaks_of_order, &Word::text);
  std::optional<int> previous;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::optional<Heading> heading = parse_heading(words[at].text);
    if (!heading) continue;
    const bool listed = at > 0 && among(words[at - 1].text, {"y", "z"});
    if (previous > heading->axis && (about_order || listed)) return true;
    previous = heading->axis;
  }
  return false;
}

}  // namespace

bool names_a_coordinate(std::string_view word) {
  const std::string name = app::lower_case(word);
  return parse_heading(name) ||
         among(name, {"depths", "elevation", "elevations", "elev", "height", "down", "offset",
                      "offsets", "distance", "easting", "northing", "lat", "lon", "latitude",
                      "longitude", "horizontal", "vertical", "tvd"});
}

Remark read_remark(std::string_view text) {
  const std::vector<Word> words = words_of(text);
  if (const std::optional<Remark> list = read_list(words)) return *list;

  Remark remark{.doubtful_order = hints_at_another_order(words)};
  bool plain = std::ranges::none_of(words, casts_doubt, &Word::text);
  std::optional<double> unit;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::optional<double> metres = metres_in(words[at].text);
    if (!metres && !is_other_unit(words[at].text)) continue;
    const bool announced = is_announced(words, at);
    if (!announced && is_quantity(words, at)) continue;
    plain = plain && metres && announced && unit.value_or(*metres) == *metres;
    unit = metres;
    if (metres != 1) remark.doubtful_unit = words[at].text;
  }
  if (plain) {
    remark.metres.fill(unit);
    remark.doubtful_unit.clear();
  }
  return remark;
}

}  // namespace outboard::seismic
