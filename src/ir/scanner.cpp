#include "ir/scanner.hpp"

#include <algorithm>
#include <charconv>

#include "support/error.hpp"

namespace outboard::ir {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool in_word(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

}  // namespace

std::string_view Scanner::rest() {
  while (true) {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    if (!text_.substr(position_).starts_with("//")) return text_.substr(position_);
    position_ = std::min(text_.find('\n', position_), text_.size());
  }
}

bool Scanner::at(std::string_view token) {
  const std::string_view text = rest();
  if (!text.starts_with(token)) return false;
  const char next = text.size() > token.size() ? text[token.size()] : ' ';
  if (in_word(token.back())) return !in_word(next);
  return next != '=' || (token != "<" && token != "=");
}

bool Scanner::accept(std::string_view token) {
  if (!at(token)) return false;
  position_ += token.size();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("expected \"{}\"", token));
}

bool Scanner::at_integer() { return !at_end() && (is_digit(rest()[0]) || rest()[0] == '-'); }

bool Scanner::at_end() { return rest().empty(); }

std::string_view Scanner::word() {
  const std::string_view text = rest();
  const std::string_view found(text.begin(), std::ranges::find_if_not(text, in_word));
  if (found.empty() || is_digit(found[0])) fail("expected a name");
  position_ += found.size();
  return found;
}

std::int64_t Scanner::integer() {
  const std::string_view text = rest();
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc()) fail("expected a 64-bit integer");
  position_ += end - text.data();
  return value;
}

std::string Scanner::string() {
  expect("\"");
  std::string_view raw = until('"');
  std::string text;
  while (!raw.empty()) {
    unsigned char code = raw[0];
    const bool escaped = code == '\\';
    if (escaped &&
        (raw.size() < 3 || std::from_chars(&raw[1], &raw[2] + 1, code, 16).ptr != &raw[2] + 1)) {
      fail("expected two hexadecimal digits after a backslash");
    }
    text += static_cast<char>(code);
    raw.remove_prefix(escaped ? 3 : 1);
  }
  return text;
}

std::string_view Scanner::until(char close) {
  const std::size_t end = text_.find(close, position_);
  if (end == std::string_view::npos) fail(fmt::format("expected a closing {}", close));
  const std::string_view found = text_.substr(position_, end - position_);
  position_ = end + 1;
  return found;
}

void Scanner::fail(std::string_view message) const {
  const std::string_view before = text_.substr(0, position_);
  outboard::fail(Error::Kind::value, {}, "IR text, line {}, column {}: {}",
                 std::ranges::count(before, '\n') + 1, position_ - before.rfind('\n'), message);
}

}  // namespace outboard::ir
