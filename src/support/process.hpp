#pragma once

#include <optional>
#include <string>
#include <vector>

namespace outboard {

/// The path of an executable file: `name` itself if it has a slash, else the first in `PATH`.
std::optional<std::string> find_program(const std::string& name);

struct ProcessResult {
  /// Also 0 if this process ignores `SIGCHLD`, since the system then discards the status.
  int exit_status = 0;
  int signal = 0;      ///< The signal that ended it, if one did.
  std::string output;  ///< Standard output and standard error together.

  [[nodiscard]] bool succeeded() const { return exit_status == 0 && signal == 0; }
};

/// Runs a program, without a shell and with no input, and waits for it. `variables` are
/// "NAME=value" changes to its environment. A program that cannot be started is an environment
/// `Error`. Any number of threads may call this at once.
ProcessResult run_process(const std::vector<std::string>& command,
                          const std::vector<std::string>& variables = {});

}  // namespace outboard
