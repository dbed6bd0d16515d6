#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace outboard::seismic {

/// A file of the user's, open for reading. Whatever goes wrong is refused as bad input.
class InputFile {
 public:
  /// `named_at` is the place in the job that names the file, if any does.
  explicit InputFile(const std::filesystem::path& path, std::string_view named_at = {});

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// Exactly `count` bytes.
  std::string read(std::int64_t offset, std::int64_t count);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::string name_;
  std::unique_ptr<std::FILE, Close> file_;
  std::int64_t size_ = 0;
  std::int64_t position_ = 0;
};

/// A text file as UTF-8 with "\n" line ends, whichever byte-order mark and line ends it has.
std::string read_text(InputFile& file);

}  // namespace outboard::seismic
