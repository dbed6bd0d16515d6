#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/settings.hpp"
#include "support/text.hpp"

namespace outboard {
namespace {

bool is_program(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::vector<std::string> changed_environment(const std::vector<std::string>& changes) {
  std::vector<std::string> variables = changes;
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto prefix = variable.substr(0, variable.find('=') + 1);
    const auto replaces = [&](const std::string& change) { return change.starts_with(prefix); };
    if (std::ranges::none_of(changes, replaces)) variables.emplace_back(variable);
  }
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// What a child starts with: no input, both outputs in one file, and no signal blocked.
struct SpawnSettings {
  explicit SpawnSettings(int output) {
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signals);
    // A compiler driver must be able to wait for its own children.
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
  }

  posix_spawn_file_actions_t files{};
  posix_spawnattr_t attributes{};
};

[[noreturn]] void cannot_start(const std::string& program, int cause) {
  fail(Error::Kind::environment, {}, "cannot start {}: {}.", in_quotes(program),
       describe_errno(cause));
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? std::optional(name) : std::nullopt;
  }
  const std::string folders = environment("PATH");
  for (const auto& folder : split(folders.empty() ? "/usr/bin:/bin" : folders, ":")) {
    if (auto path = fmt::format("{}/{}", folder, name); is_program(path)) return path;
  }
  return std::nullopt;
}

ProcessResult run_process(const std::vector<std::string>& command,
                          const std::vector<std::string>& variables) {
  require(!command.empty(), "a command needs a program");
  // Not a pipe, whose end a fork in another thread could hold open for ever.
  const Descriptor output(memfd_create("outboard-output", MFD_CLOEXEC));
  if (!output) cannot_start(command.front(), errno);

  const SpawnSettings settings(output.number());
  auto arguments = command;
  auto all_variables = changed_environment(variables);
  pid_t child = 0;
  const int cause =
      posix_spawnp(&child, command.front().c_str(), &settings.files, &settings.attributes,
                   null_terminated(arguments).data(), null_terminated(all_variables).data());
  if (cause != 0) cannot_start(command.front(), cause);

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  lseek(output.number(), 0, SEEK_SET);
  return {.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .output = output.read_all().value_or("")};
}

}  // namespace outboard
