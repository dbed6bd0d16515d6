#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "support/join.hpp"

// Small pieces of C.

namespace outboard::emit {

inline std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    result += plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return result + '"';
}

inline std::string replaced(std::string_view pattern, std::string_view mark,
                            std::string_view with) {
  std::string text(pattern);
  for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, at + with.size())) {
    text.replace(at, mark.size(), with);
  }
  return text;
}

/// An expression without the parentheses around all of it, for where nothing binds more tightly.
inline std::string bare(std::string text) {
  if (!text.starts_with('(') || text.starts_with("({")) return text;
  std::size_t depth = 0;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    depth += static_cast<int>(text[at] == '(') - static_cast<int>(text[at] == ')');
    if (depth == 0) return text;
  }
  return text.substr(1, text.size() - 2);
}

/// A compound literal, or a null pointer if there are no items.
template <class Items, class Spell>
std::string array_of(std::string_view type, const Items& items, const Spell& spell) {
  return items.empty() ? "0" : fmt::format("({}[]){{{}}}", type, join(items, ", ", spell));
}

/// Builds a chain of `#if` from the alternatives that apply, ending in code that always works.
class Alternatives {
 public:
  void add(std::string_view condition, std::string_view code) {
    text_ += fmt::format("#{} {}\n  {}\n", text_.empty() ? "if" : "elif", condition, code);
  }
  void add(std::string_view macro, std::string_view builtin, std::string_view code) {
    add(fmt::format("defined({}) && __has_builtin({})", macro, builtin), code);
  }
  [[nodiscard]] std::string otherwise(std::string_view code) const {
    return text_.empty() ? fmt::format("  {}", code)
                         : fmt::format("{}#else\n  {}\n#endif", text_, code);
  }

 private:
  std::string text_;
};

}  // namespace outboard::emit
