#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace outboard::app {

/// "shot 2 of 8 [#####---------------] 25%, 1 min 30 s left".
std::string progress_line(std::string_view label, double fraction, double seconds_elapsed);

/// One line on standard error that is rewritten as work advances. Silent unless that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  /// `fraction` is of the whole work. The clock starts at the first call.
  void show(std::string_view label, double fraction);
  /// Makes room for other output, until the next `show`.
  void erase();

 private:
  bool on_terminal_;
  bool visible_ = false;
  std::optional<std::chrono::steady_clock::time_point> start_;
};

}  // namespace outboard::app
