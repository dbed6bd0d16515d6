#include "common/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "common/text.hpp"

namespace outboard::app {

std::string progress_line(std::string_view label, double fraction, double seconds_elapsed) {
  constexpr int width = 20;
  std::string line =
      fmt::format("{} [{:-<{}}] {}%", label, std::string(static_cast<int>(fraction * width), '#'),
                  width, static_cast<int>(fraction * 100));
  if (fraction <= 0) return line;
  return fmt::format("{}, {} left", line,
                     time_span(std::ceil(seconds_elapsed * (1 - fraction) / fraction)));
}

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressBar::show(std::string_view label, double fraction) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (!start_) start_ = now;
  const double elapsed = std::chrono::duration<double>(now - *start_).count();
  std::fprintf(stderr, "\r%s\033[K", progress_line(label, fraction, elapsed).c_str());
  visible_ = true;
}

void ProgressBar::erase() {
  if (visible_) std::fputs("\r\033[K", stderr);
  visible_ = false;
}

}  // namespace outboard::app
