#include "compile/tile_sizes.hpp"

#include <algorithm>

namespace outboard::compile {
namespace {

using ir::Pace;
using ir::TimeLoopState;
using std::int64_t;

/// Fewer points than this in a step of a tile do not outweigh its bookkeeping.
constexpr int64_t least_tile_points = 4096;

int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

int64_t whole_row(const TimeLoopState& loop) { return ceil_div(loop.row_extent, 64) * 64; }

/// The rows that must stay in cache from one front to the next: those that a step reads, and a
/// rim for each further step.
int64_t rows_in_use(const TimeLoopState& loop, const Pace& tiles) {
  const int64_t length = tiles.front + 2 * loop.front_skew;
  const int64_t width = tiles.strip + 2 * loop.strip_skew;
  return length * width + (tiles.depth - 1) * (loop.front_skew * width + loop.strip_skew * length);
}

int64_t strips(const TimeLoopState& loop, const Pace& tiles) {
  return ceil_div(loop.strip_extent + loop.strip_skew * (tiles.depth - 1), tiles.strip);
}

/// Each task trails another by a few fronts, so only so many can run at once.
bool has_room_for(const TimeLoopState& loop, const Pace& tiles, int threads) {
  const int64_t lag = 2 * tiles.front + loop.front_skew * tiles.depth;
  return threads == 1 || lag * threads <= loop.front_extent * strips(loop, tiles);
}

int64_t deepest_fit(const TimeLoopState& loop, Pace tiles, int64_t bytes, int threads) {
  const int64_t row_bytes = loop.row_extent * loop.point_bytes;
  while (tiles.depth > 1 &&
         (rows_in_use(loop, tiles) * row_bytes > bytes || !has_room_for(loop, tiles, threads))) {
    --tiles.depth;
  }
  return tiles.depth;
}

Pace in_one_tile(const TimeLoopState& loop) {
  const int64_t depth = std::clamp<int64_t>(loop.steps, 1, 1 << 10);
  return {.steps = depth,
          .depth = depth,
          .front = std::max<int64_t>(loop.front_extent + loop.front_skew * depth, 1),
          .strip = std::max<int64_t>(loop.strip_extent + loop.strip_skew * depth, 1),
          .block = whole_row(loop)};
}

/// Makes the tiles large enough to be worth a task, and then as deep as the caches allow.
Pace fitted(const TimeLoopState& loop, Pace tiles, const Machine& machine, int threads) {
  // Wider strips come first, because planes are the axis that threads trail each other along.
  while (tiles.front * tiles.strip * loop.row_extent < least_tile_points) {
    (tiles.strip < loop.strip_extent ? tiles.strip : tiles.front) *= 2;
  }
  // A core gets little of a last cache that is larger than this, as others use it too.
  constexpr int64_t most_shared_bytes = 12 << 20;
  const int64_t own_bytes = machine.l2_bytes * 6 / 10;
  const int64_t shared_bytes =
      std::min(machine.l3_bytes * 7 / 10 / threads + machine.l2_bytes, most_shared_bytes);
  constexpr int64_t useful_depth = 4;
  int64_t depth = deepest_fit(loop, tiles, own_bytes, threads);
  if (depth < useful_depth) depth = deepest_fit(loop, tiles, shared_bytes, threads);
  while (depth < useful_depth && tiles.front > 4 && loop.tiled_axes == 2) {
    tiles.front /= 2;
    depth = deepest_fit(loop, tiles, shared_bytes, threads);
  }
  // A single strip keeps the threads busy only with a band for each.
  tiles.depth =
      loop.tiled_axes == 2 ? depth : std::clamp<int64_t>(ceil_div(loop.steps, threads), 1, depth);
  tiles.steps = steps_in_a_round(loop, tiles, threads);
  return tiles;
}

}  // namespace

std::vector<Pace> estimate_tiles(const TimeLoopState& loop, const Machine& machine, int threads) {
  // Here a second thread would cost more than it brings.
  if (loop.front_extent * loop.strip_extent * loop.row_extent <= 4 * least_tile_points)
    return {in_one_tile(loop)};
  if (loop.tiled_axes == 1)
    return {fitted(loop, {.depth = 20, .front = 8, .block = whole_row(loop)}, machine, threads)};

  // Beyond this, the rims that a band reads again outweigh the traffic that its depth saves.
  const int64_t depth = std::clamp<int64_t>(24 / std::max<int64_t>(loop.strip_skew, 1), 4, 12);
  const int64_t blocks = ceil_div(loop.row_extent, 128);
  const Pace short_blocks{.depth = depth,
                          .front = 4,
                          .strip = blocks == 1 ? 64 : 32,
                          .block = ceil_div(loop.row_extent, 16 * blocks) * 16};
  const Pace whole_rows{.depth = depth, .front = 16, .strip = 16, .block = whole_row(loop)};
  return {fitted(loop, short_blocks, machine, threads), fitted(loop, whole_rows, machine, threads)};
}

int64_t steps_in_a_round(const TimeLoopState& loop, const Pace& tiles, int threads) {
  // With many strips to a band, it matters little that the last ones leave some threads idle.
  const bool bands_suffice = strips(loop, tiles) >= 4 * int64_t{threads};
  return tiles.depth * (bands_suffice ? 1 : threads);
}

}  // namespace outboard::compile
