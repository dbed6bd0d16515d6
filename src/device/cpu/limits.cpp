#include "device/cpu/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <vector>

#include "support/files.hpp"
#include "support/text.hpp"

namespace outboard::cpu {
namespace {

using Words = std::vector<std::string>;
using Number = std::optional<std::int64_t>;

Words words_in(const std::string& path) { return split(read_file(path).value_or(""), " \t\n"); }

/// Nothing for "max" and "-1", which mean that there is no limit.
Number number_at(const Words& words, std::size_t position) {
  if (position >= words.size()) return std::nullopt;
  const std::string& word = words[position];
  std::int64_t value = -1;
  std::from_chars(word.data(), word.data() + word.size(), value);
  return value >= 0 ? Number(value) : std::nullopt;
}

Number number_in(const std::string& path) { return number_at(words_in(path), 0); }

Number number_after(const Words& words, std::string_view label) {
  return number_at(words, std::ranges::find(words, label) - words.begin() + 1);
}

/// The folders of the groups that hold this process. Inside a container some do not exist, and the
/// container's own group is the top one.
std::vector<std::string> group_folders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  for (const auto& line : split(read_file(root + "/proc/self/cgroup").value_or(""), "\n")) {
    // "number:controllers:path", where version 2 names no controllers.
    const auto first = line.find(':') + 1;
    const auto second = line.find(':', first);
    if (second == std::string::npos) continue;
    const Words controllers = split(line.substr(first, second - first), ",");
    std::string folder = root + "/sys/fs/cgroup";
    if (!controllers.empty()) {
      if (std::ranges::count(controllers, controller) == 0) continue;
      folder += '/' + controller;
    }
    folders.push_back(folder);
    for (const auto& group : split(line.substr(second + 1), "/")) {
      folders.push_back(folder += '/' + group);
    }
  }
  return folders;
}

void lower(MemoryStatus& status, std::int64_t limit, std::int64_t used) {
  status.total_bytes = std::min(status.total_bytes, limit);
  status.available_bytes = std::clamp<std::int64_t>(limit - used, 0, status.available_bytes);
}

void lower_to_group(MemoryStatus& status, const std::string& folder) {
  const auto apply = [&](const char* limit_file, const char* usage_file,
                         const std::string& prefix) {
    const Number limit = number_in(folder + limit_file);
    if (!limit) return;
    // The kernel drops cached files before it refuses memory.
    const Words statistics = words_in(folder + "/memory.stat");
    const std::int64_t cached = number_after(statistics, prefix + "inactive_file").value_or(0) +
                                number_after(statistics, prefix + "active_file").value_or(0);
    const std::int64_t used = number_in(folder + usage_file).value_or(0) - cached;
    lower(status, *limit, std::max<std::int64_t>(used, 0));
  };
  apply("/memory.max", "/memory.current", "");
  apply("/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_");
}

}  // namespace

MemoryStatus read_memory_limits(const std::string& root) {
  constexpr std::int64_t kibibyte = 1024;
  const Words memory = words_in(root + "/proc/meminfo");
  const std::int64_t total = number_after(memory, "MemTotal:")
                                 .value_or(sysconf(_SC_PHYS_PAGES) * getpagesize() / kibibyte);
  MemoryStatus status{
      .total_bytes = total * kibibyte,
      .available_bytes = number_after(memory, "MemAvailable:").value_or(total) * kibibyte};

  for (const auto& folder : group_folders(root, "memory")) lower_to_group(status, folder);

  for (const auto& [resource, label] :
       {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    if (limit.rlim_cur >= std::numeric_limits<std::int64_t>::max()) continue;
    const Number used = number_after(words_in(root + "/proc/self/status"), label);
    lower(status, static_cast<std::int64_t>(limit.rlim_cur), used.value_or(0) * kibibyte);
  }
  return status;
}

std::optional<int> read_processor_quota(const std::string& root) {
  std::optional<int> least;
  const auto apply = [&](Number quota, Number period) {
    if (!quota || period.value_or(0) == 0) return;
    const int processors = std::max(1, static_cast<int>((*quota + *period - 1) / *period));
    least = std::min(least.value_or(processors), processors);
  };
  for (const auto& folder : group_folders(root, "cpu")) {
    const Words quota_and_period = words_in(folder + "/cpu.max");
    apply(number_at(quota_and_period, 0), number_at(quota_and_period, 1));
    apply(number_in(folder + "/cpu.cfs_quota_us"), number_in(folder + "/cpu.cfs_period_us"));
  }
  return least;
}

}  // namespace outboard::cpu
