#pragma once

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>

namespace outboard {

/// A line of the user's program, which errors about what was written there begin with.
struct Location {
  std::string file;  ///< Empty when there is no line to name.
  int line = 0;

  /// As a default argument, the line of the call.
  static Location current(std::source_location here = std::source_location::current()) {
    return {.file = here.file_name(), .line = static_cast<int>(here.line())};
  }
};

/// The base of every error that Outboard raises.
class Error : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    value,          ///< An argument or an input is wrong.
    type,           ///< An element type is not the one needed.
    index,          ///< An index is out of range.
    memory,         ///< The work does not fit in memory.
    arithmetic,     ///< A run turned non-finite.
    environment,    ///< Something outside the program failed or is missing, such as the C compiler.
    internal,       ///< A bug in Outboard.
    unsupported,    ///< The program is valid, but uses something that Outboard cannot compile.
    zero_division,  ///< A plain number was divided by zero.
    overflow,       ///< A number does not fit the type that must hold it.
    linear_algebra,  ///< A matrix is singular or otherwise unfit, or a method did not converge.
    axis,            ///< An array has no such axis.
    raised,          ///< The user's program raised an exception of its own.
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace outboard
