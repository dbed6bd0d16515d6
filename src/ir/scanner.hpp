#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace outboard::ir {

/// The tokens of printed IR, with spaces and comments between them.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// Takes the token if it comes next, whole: "<" does not match the start of "<=".
  bool accept(std::string_view token);
  void expect(std::string_view token);
  bool at(std::string_view token);
  bool at_integer();
  bool at_end();

  std::string_view word();
  std::int64_t integer();
  std::string string();
  /// The text before the next `close`, which is taken too.
  std::string_view until(char close);

  [[noreturn]] void fail(std::string_view message) const;

 private:
  std::string_view rest();

  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace outboard::ir
