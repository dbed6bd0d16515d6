#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "outboard/runtime.hpp"

namespace outboard::runtime {

/// A folder of compiled libraries and their sources, named by keys that come from `digest`. Any
/// number of threads and processes may share it without locks, and other files in it are left
/// alone. With an empty `folder`, it holds nothing.
class DiskCache {
 public:
  static constexpr std::int64_t default_limit_bytes = 256'000'000;

  explicit DiskCache(std::string folder, std::int64_t limit_bytes = default_limit_bytes)
      : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

  [[nodiscard]] std::string library_path(std::string_view key) const;
  [[nodiscard]] std::string source_path(std::string_view key) const;

  /// The library stored under `key`, unless it is absent, damaged or another user's. It then
  /// counts as the most recently used.
  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;

  /// Both tell whether they stored the file; the reason for a failure is logged. The entries used
  /// least recently are removed to stay within the limit.
  [[nodiscard]] bool store_source(std::string_view key, std::string_view source) const;
  [[nodiscard]] bool store_library(std::string_view key, std::string_view image) const;

  [[nodiscard]] CacheInfo info() const;
  /// Removes every entry, or raises an environment `Error`.
  void clear() const;

 private:
  [[nodiscard]] bool store(const std::string& path, std::string_view bytes) const;
  void evict() const;

  std::string folder_;
  std::int64_t limit_bytes_;
};

}  // namespace outboard::runtime
