#include "emit/line_breaks.hpp"

#include <algorithm>

namespace outboard::emit {

namespace {

constexpr std::size_t line_width = 100;

/// The space to break at, or `npos`. `room` columns are left, of which a third are to be used.
std::size_t best_space(std::string_view text, std::size_t room) {
  std::size_t best = std::string_view::npos;
  int depth = 0;
  int best_depth = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (at > room && best != std::string_view::npos) break;
    const char c = text[at];
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted) {
      at += c == '\\' ? 1 : 0;
    } else if (c == ' ' &&
               (best == std::string_view::npos || best < room / 3 || depth <= best_depth)) {
      best = at;
      best_depth = depth;
    } else if (std::string_view("([{").find(c) != std::string_view::npos) {
      ++depth;
    } else if (std::string_view(")]}").find(c) != std::string_view::npos) {
      --depth;
    }
  }
  return best;
}

std::string broken(std::string_view line) {
  std::size_t indent = std::min(line.find_first_not_of(' '), line.size());
  std::string_view rest = line.substr(indent);
  if (rest.starts_with('#') || rest.ends_with('\\') || rest.find("//") != std::string_view::npos)
    return std::string(line);
  std::string text(indent, ' ');
  const std::size_t hanging = indent + 4;
  for (;; indent = hanging) {
    const std::size_t room = line_width - std::min(indent, line_width / 2);
    const std::size_t space = rest.size() > room ? best_space(rest, room) : std::string_view::npos;
    text += rest.substr(0, space);
    if (space == std::string_view::npos) return text;
    text += '\n' + std::string(hanging, ' ');
    rest.remove_prefix(space + 1);
  }
}

}  // namespace

std::string with_short_lines(std::string_view source) {
  std::string text;
  for (bool is_continued = false; !source.empty();) {
    const std::string_view line = source.substr(0, source.find('\n'));
    text += (is_continued ? std::string(line) : broken(line)) + '\n';
    is_continued = line.ends_with('\\');
    source.remove_prefix(std::min(line.size() + 1, source.size()));
  }
  return text;
}

}  // namespace outboard::emit
