#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace outboard::library {

/// A shared library, which stays loaded for good.
struct Library {
  void* handle;

  /// Null if neither it nor what it needs has the symbol.
  [[nodiscard]] void* find(const std::string& symbol) const;
};

/// Those in the process whose file names hold one of the words.
std::vector<Library> loaded_libraries(const std::vector<std::string_view>& words);

/// Its handle is null if the system has none of that name.
Library load_library(const std::string& file);

/// Raises an error that says what to install.
[[noreturn]] void missing_library(std::string_view name, const std::vector<std::string>& files,
                                  std::string_view package);

/// What `make` gave at first. A lock here would be left held in a child that was forked meanwhile.
template <auto make>
const auto& made_once() {
  using Made = decltype(make());
  static std::atomic<const Made*> kept;
  if (kept == nullptr) {
    const Made* none = nullptr;
    const Made* made = new Made(make());
    if (!kept.compare_exchange_strong(none, made)) delete made;
  }
  return *kept;
}

}  // namespace outboard::library
