#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

namespace outboard::ir {

/// Watches one execution, in order, of a loop whose iterations may run at once. Two accesses to
/// an address race if one writes and no chain of signals and awaits leads from one to the other.
class RaceDetector {
 public:
  void begin_iteration(std::int64_t iteration);
  void signal(std::int64_t stage);
  /// False if the iteration is not an earlier one, which could deadlock.
  bool await(std::int64_t iteration, std::int64_t stage);
  /// The iteration that this access races with, if any.
  std::optional<std::int64_t> access(const void* address, bool writes);

 private:
  /// For each iteration, how many of its signals are known to have happened.
  using Clock = std::map<std::int64_t, std::size_t>;
  struct Moment {
    std::int64_t iteration;
    std::size_t signals_before;
  };
  struct History {
    std::optional<Moment> write;
    std::vector<Moment> reads;  ///< Since the write; the latest of each iteration.
  };
  struct Signalled {
    std::int64_t stage;
    Clock clock;
  };

  [[nodiscard]] bool happened(const Moment& moment) const;

  std::optional<std::int64_t> iteration_;
  Clock clock_;
  std::map<std::int64_t, std::vector<Signalled>> signals_;
  std::unordered_map<const void*, History> histories_;
};

}  // namespace outboard::ir
