#include "support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "support/error.hpp"
#include "support/settings.hpp"
#include "support/text.hpp"

namespace outboard {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<std::string> Descriptor::read_all() const {
  std::string bytes;
  std::array<char, 16384> chunk;
  while (true) {
    const auto count = read(number_, chunk.data(), chunk.size());
    if (count == 0) return bytes;
    if (count > 0) {
      bytes.append(chunk.data(), count);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto count = write(number_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::string describe_errno(int number) { return std::generic_category().message(number); }

std::optional<std::string> read_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? file.read_all() : std::nullopt;
}

void write_atomically(const std::string& path, std::string_view bytes) {
  // The time tells apart equal thread ids on two hosts that share the folder.
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const std::string draft = fmt::format("{}.tmp-{}{}", path, gettid(), now);
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file && file.write_all(bytes) && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  if (file) unlink(draft.c_str());
  fail(Error::Kind::environment, {}, "cannot write {}: {}.", in_quotes(path),
       describe_errno(cause));
}

void make_private_folder(const std::string& path) {
  std::filesystem::path partial;
  std::error_code ignored;
  for (const auto& part : std::filesystem::path(path)) {
    partial /= part;
    if (mkdir(partial.c_str(), S_IRWXU) == 0) continue;
    const int cause = errno;
    if (std::filesystem::is_directory(partial, ignored)) continue;
    fail(Error::Kind::environment, {}, "cannot make the folder {}: {}.",
         in_quotes(partial.native()), describe_errno(cause));
  }
}

TemporaryFolder::TemporaryFolder() {
  const std::array<std::string, 4> parents{environment("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
  for (const auto& parent : parents) {
    if (parent.empty()) continue;
    std::error_code no_working_folder;
    path_ = std::filesystem::absolute(parent + "/outboard-XXXXXX", no_working_folder);
    if (mkdtemp(path_.data()) != nullptr) return;
  }
  fail(Error::Kind::environment, {},
       "cannot make a temporary folder in TMPDIR, /tmp, /var/tmp or /dev/shm.\n"
       "Set TMPDIR to a folder that you can write to.");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace outboard
