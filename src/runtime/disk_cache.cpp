#include "runtime/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>
#include <vector>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace outboard::runtime {
namespace {

constexpr std::string_view prefix = "kernel-";

/// Follows the library in its file, where the loader ignores it. It covers the key too, so that a
/// whole library under the wrong name counts as damaged.
std::string checksum(std::string_view key, std::string_view image) {
  return digest(digest(image).append(key));
}

/// The files that share a key: the library, its source, and drafts left by killed processes.
struct Entry {
  std::vector<std::string> paths;
  std::int64_t bytes = 0;
  std::pair<std::int64_t, std::int64_t> last_use;  ///< Seconds and nanoseconds.
  bool has_library = false;
};

/// Empty for a file that is not the cache's.
std::string_view key_in(std::string_view name) {
  if (!name.starts_with(prefix)) return {};
  name.remove_prefix(prefix.size());
  if (name.find_first_not_of("0123456789abcdef") != digest_length) return {};
  const auto ending = name.substr(0, name.find(".tmp-")).substr(digest_length);
  return ending == ".so" || ending == ".c" ? name.substr(0, digest_length) : std::string_view();
}

/// The least recently used come first.
std::vector<Entry> list_entries(const std::string& folder) {
  const auto close = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> listing(opendir(folder.c_str()), close);
  if (!listing) return {};
  std::map<std::string, Entry> by_key;
  while (const dirent* item = readdir(listing.get())) {
    const std::string_view name = item->d_name;
    const std::string key(key_in(name));
    struct stat file{};
    if (key.empty() || fstatat(dirfd(listing.get()), item->d_name, &file, 0) != 0) continue;
    if (!S_ISREG(file.st_mode)) continue;
    Entry& entry = by_key[key];
    entry.paths.push_back(fmt::format("{}/{}", folder, name));
    entry.bytes += file.st_size;
    entry.last_use = std::max(entry.last_use, {file.st_mtim.tv_sec, file.st_mtim.tv_nsec});
    entry.has_library |= name.ends_with(".so");
  }
  std::vector<Entry> entries;
  entries.reserve(by_key.size());
  for (auto& [key, entry] : by_key) entries.push_back(std::move(entry));
  std::ranges::sort(entries, {}, &Entry::last_use);
  return entries;
}

}  // namespace

std::string DiskCache::library_path(std::string_view key) const {
  return fmt::format("{}/{}{}.so", folder_, prefix, key);
}

std::string DiskCache::source_path(std::string_view key) const {
  return fmt::format("{}/{}{}.c", folder_, prefix, key);
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  const std::string path = library_path(key);
  struct stat file{};
  if (folder_.empty() || stat(path.c_str(), &file) != 0) return std::nullopt;
  const bool trusted = file.st_uid == geteuid() || file.st_uid == 0;
  if (!trusted || !S_ISREG(file.st_mode) || file.st_size > limit_bytes_) return std::nullopt;

  std::string bytes = read_file(path).value_or("");
  const std::size_t length = bytes.size() - std::min(bytes.size(), digest_length);
  const std::string stored_checksum = bytes.substr(length);
  bytes.resize(length);
  if (stored_checksum != checksum(key, bytes)) {
    log(LogTopic::timing, fmt::format("kernel cache: {} is damaged", path));
    return std::nullopt;
  }
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return bytes;
}

bool DiskCache::store_source(std::string_view key, std::string_view source) const {
  return store(source_path(key), source);
}

bool DiskCache::store_library(std::string_view key, std::string_view image) const {
  if (!store(library_path(key), std::string(image) + checksum(key, image))) return false;
  evict();
  return true;
}

bool DiskCache::store(const std::string& path, std::string_view bytes) const {
  if (folder_.empty()) return false;
  try {
    make_private_folder(folder_);
    write_atomically(path, bytes);
    return true;
  } catch (const Error& error) {
    log(LogTopic::timing, fmt::format("kernel cache: {}", error.what()));
    return false;
  }
}

void DiskCache::evict() const {
  const auto entries = list_entries(folder_);
  std::int64_t bytes = 0;
  for (const Entry& entry : entries) bytes += entry.bytes;
  for (const Entry& entry : entries) {
    if (bytes <= limit_bytes_) break;
    for (const auto& path : entry.paths) unlink(path.c_str());
    bytes -= entry.bytes;
  }
}

CacheInfo DiskCache::info() const {
  CacheInfo info{.folder = folder_, .limit_bytes = limit_bytes_};
  for (const Entry& entry : list_entries(folder_)) {
    info.entries += entry.has_library ? 1 : 0;
    info.bytes += entry.bytes;
  }
  return info;
}

void DiskCache::clear() const {
  for (const Entry& entry : list_entries(folder_)) {
    for (const auto& path : entry.paths) {
      if (unlink(path.c_str()) == 0 || errno == ENOENT) continue;
      const std::string cause = describe_errno(errno);
      fail(Error::Kind::environment, {}, "cannot remove {}: {}.", in_quotes(path), cause);
    }
  }
}

}  // namespace outboard::runtime
