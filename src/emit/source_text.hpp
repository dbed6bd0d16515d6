#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

namespace outboard::emit {

/// Lines of source, indented by their braces.
class SourceText {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }
  void open() { add("{"); }
  void close() { add("}"); }

  [[nodiscard]] const std::string& str() const { return text_; }

 private:
  void add(const std::string& line) {
    if (line.starts_with('}')) --depth_;
    text_ += std::string(2 * depth_, ' ') + line + '\n';
    if (line.ends_with('{')) ++depth_;
  }

  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace outboard::emit
