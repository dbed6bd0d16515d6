#pragma once

#include <exception>

namespace outboard::app {

/// Unwinds the stack after a request to stop, so that unfinished files are removed.
class Interrupted : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// From now on Ctrl-C, SIGTERM and SIGHUP only ask the program to stop. A repeat ends it at once.
void defer_interrupts();
/// The signal that asked the program to stop, or 0.
int pending_interrupt();
/// Throws `Interrupted` if the program has been asked to stop. Long loops call this.
void check_interrupt();

}  // namespace outboard::app
