#include "support/settings.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

namespace outboard {
namespace {

std::string home_folder() {
  if (auto home = environment("HOME"); home.starts_with('/')) return home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_dir : "";
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string cache_folder() {
  if (const auto folder = environment("OUTBOARD_CACHE_DIR"); !folder.empty()) {
    std::error_code no_working_folder;
    return std::filesystem::absolute(folder, no_working_folder);
  }
  // The XDG specification has a relative path ignored.
  if (const auto base = environment("XDG_CACHE_HOME"); base.starts_with('/')) {
    return base + "/outboard";
  }
  const auto home = home_folder();
  return home.empty() ? "" : home + "/.cache/outboard";
}

}  // namespace outboard
