#pragma once

/// The program behind a call, for those who want to see it, reshape it or take it elsewhere. See
/// docs/programs.md.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace outboard {

/// A place in a program, in the user's terms: a loop, an array or a number, or else all of it.
struct Site {
  std::string array{};        ///< For a loop, an array that it writes.
  std::optional<int> loop{};  ///< How many loops are around it.
  int nest = 0;               ///< How many earlier places fit the same description.
  std::string title{};        ///< For people. It plays no part in finding the place.

  friend bool operator==(const Site& a, const Site& b) {
    return a.array == b.array && a.loop == b.loop && a.nest == b.nest;
  }
};

/// Each rewrite takes some of these, and has a default for each.
struct RewriteOptions {
  std::vector<std::int64_t> sizes{};
  std::vector<std::int64_t> order{};
  std::vector<double> values{};
  std::optional<std::int64_t> factor{};
  std::optional<std::int64_t> at{};
  std::string array{};
  std::string device{};
};

struct ExportOptions {
  std::string name;
  std::string target = "c";
};

namespace program {
struct State;
}

namespace detail {

using StatePointer = std::shared_ptr<const program::State>;

/// The part of a `Program` that does not depend on how it is called.
class Workbench {
 public:
  explicit Workbench(StatePointer state) : state_(std::move(state)) {}

  /// Every loop, then every array, whether or not a rewrite applies there.
  [[nodiscard]] std::vector<Site> sites() const;
  /// Where the rewrite is legal with its default options. Their order is not stable.
  [[nodiscard]] std::vector<Site> matches(std::string_view name) const;
  /// The IR after the rewrites and before `optimize`, which is not a stable format.
  [[nodiscard]] std::string str() const;
  /// The code that it becomes for a target, which is not stable either.
  [[nodiscard]] std::string source(std::string_view target = "c") const;
  /// A page that draws it, and needs no other file.
  [[nodiscard]] std::string html() const;
  void view(const std::string& path) const;
  void save_schedule(const std::string& path) const;
  /// Python's `export`, which is a keyword here.
  void export_to(const std::string& folder, const ExportOptions& options) const;

  friend const StatePointer& state_of(const Workbench& workbench) { return workbench.state_; }

 protected:
  [[nodiscard]] StatePointer rewritten(std::string_view name, const Site& site,
                                       const RewriteOptions& options) const;
  [[nodiscard]] StatePointer optimized(const std::string& device) const;
  [[nodiscard]] StatePointer replayed(const std::string& path) const;
  [[nodiscard]] StatePointer with_stopwatch() const;

 private:
  StatePointer state_;
};

}  // namespace detail

/// An operator or a compiled function, which runs as a schedule says. It never changes: each of
/// these gives a new one.
template <class Original>
class Program : public Original, public detail::Workbench {
 public:
  Program(const Original& original, const detail::StatePointer& next)
      : Original(original, next), Workbench(next) {}

  /// Raises `Error` with the reason, if it is not legal there.
  [[nodiscard]] Program rewrite(std::string_view name, const Site& site = {},
                                const RewriteOptions& options = {}) const {
    return {*this, rewritten(name, site, options)};
  }
  /// Has Outboard do the rest. It comes after all rewrites, and keeps the loops that they made.
  [[nodiscard]] Program optimize(const std::string& device = "") const {
    return {*this, optimized(device)};
  }
  /// Takes the steps of a saved schedule.
  [[nodiscard]] Program replay(const std::string& path) const { return {*this, replayed(path)}; }
  /// One whose calls time each kernel, for its `view`.
  [[nodiscard]] Program timed() const { return {*this, with_stopwatch()}; }
};

}  // namespace outboard
