#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ir/type.hpp"

namespace outboard::ir {

/// One for each row of the call table, in its order.
enum class Routine : std::uint8_t {
  /// (keys, starts, order; count, bins). A stable sort of the numbers below `count` by their keys,
  /// which are below `bins`: bin b is `order[starts[b]]` up to `order[starts[b + 1]]`.
  sort_into_bins,
  /// (pace; the members of `TimeLoopState`). Asks the host how to go on with a time loop.
  pace,
};

/// What a running time loop tells its host.
struct TimeLoopState {
  std::int64_t steps_done = 0;
  std::int64_t steps = 0;
  std::int64_t tiled_axes = 0;  ///< 0 if it is not tiled in time; else the rest is its shape.
  std::int64_t front_extent = 0;
  std::int64_t strip_extent = 0;  ///< 1 unless two axes are tiled.
  std::int64_t row_extent = 0;    ///< Points under each cell of the tiled axes.
  std::int64_t front_skew = 0;
  std::int64_t strip_skew = 0;
  std::int64_t point_bytes = 0;  ///< What a step touches of all buffers, for each point.
};

/// The host's answer. Any positive numbers give the same result.
struct Pace {
  std::int64_t steps = 1;  ///< To run before asking again.
  std::int64_t depth = 1;  ///< Steps in a tile.
  std::int64_t front = 1;  ///< A tile's size along the first axis.
  std::int64_t strip = 1;  ///< Along the second, if that is tiled.
  std::int64_t block = 1;  ///< How much of a row is done before turning to the next.
};

/// The services that calls need from whoever runs a program. An exception ends the run.
struct Host {
  std::function<Pace(const TimeLoopState&)> pace = [](const TimeLoopState& state) {
    return Pace{.steps = state.steps, .depth = 4, .front = 4, .strip = 32, .block = 1024};
  };
  /// Called now and then in long loops, on the thread that began the run.
  std::function<void()> poll = [] {};
  /// Receives a `Result`, on that thread too. Each pointer is at its buffer's element [0, 0, ...].
  std::function<void(std::int64_t site, std::span<const std::shared_ptr<std::byte>> memory,
                     std::span<const Value> values)>
      result{};
};

/// A dense, one-dimensional buffer that a routine takes.
struct RoutineParameter {
  Type type;
  bool written;  ///< Then every element is written, and none is read first.
  /// How many elements the routine touches, given its scalars.
  std::int64_t (*length)(std::span<const std::int64_t> scalars);
};

/// A row of the call table.
struct RoutineInfo {
  Routine routine;
  std::string_view name;
  std::vector<RoutineParameter> buffers;
  int scalars;     ///< All are i64.
  bool uses_host;  ///< Then it conflicts with every other such call.
  void (*run)(std::span<void* const> buffers, std::span<const std::int64_t> scalars,
              const Host& host);
};

std::span<const RoutineInfo> routine_table();
const RoutineInfo& info(Routine routine);

}  // namespace outboard::ir
