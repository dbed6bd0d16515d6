#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace outboard::cpu {

/// The system's C compiler, which turns generated code into libraries for this CPU.
class CCompiler {
 public:
  /// Takes `CC`, which may be several words, else the first of cc, gcc and clang, without running
  /// it. If there is none, raises an environment `Error` that says what to install.
  CCompiler();

  /// The command, for people.
  [[nodiscard]] std::string name() const;
  /// Text that changes with the command, the flags, or the files of the programs in the command.
  [[nodiscard]] std::string identity() const;

  /// The bytes of a shared library made from `source`, which messages and debugging information
  /// call `source_name`. A failure carries the compiler's words: as an environment `Error` if the
  /// compiler cannot build even a trivial program, else as an `InternalError`.
  [[nodiscard]] std::string compile(std::string_view source,
                                    std::string_view source_name = "kernel.c") const;

 private:
  std::vector<std::string> command_;
};

}  // namespace outboard::cpu
