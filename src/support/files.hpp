#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace outboard {

/// Owns a file descriptor, or a negative number from a call that failed to give one.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

  /// Everything up to the end of the file, or nothing if a read fails.
  [[nodiscard]] std::optional<std::string> read_all() const;
  /// Whether all of it was written. If not, `errno` says why.
  [[nodiscard]] bool write_all(std::string_view bytes) const;

 private:
  int number_;
};

/// The system's words for an `errno` value.
std::string describe_errno(int number);

/// A file's bytes, or nothing if it cannot be read.
std::optional<std::string> read_file(const std::string& path);

/// Creates or replaces a file, which other processes see whole or not at all. On the way it is
/// named `path` + ".tmp-" + a number. Failure raises an environment `Error` and changes nothing.
void write_atomically(const std::string& path, std::string_view bytes);

/// Makes a folder and its missing parents, for this user alone. Failure is an environment `Error`.
void make_private_folder(const std::string& path);

/// A new private folder that goes, with its contents, when this object does. It is made in
/// `TMPDIR`, or where that is unusable in another of the usual places.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// The path of a file inside.
  std::string operator/(std::string_view name) const { return (path_ + '/').append(name); }

 private:
  std::string path_;
};

}  // namespace outboard
