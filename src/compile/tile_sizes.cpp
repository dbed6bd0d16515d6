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

}  // namespace

Pace estimate_tiles(const TimeLoopState& loop, const Machine& machine, int threads) {
  const bool has_strips = loop.tiled_axes == 2;
  Pace tiles{.depth = has_strips ? 6 : 20,
             .front = has_strips ? 16 : 8,
             .strip = has_strips ? 16 : 1,
             .block = ceil_div(loop.row_extent, 64) * 64};
  // Wider strips come first, because planes are the axis that threads trail each other along.
  while (tiles.front * tiles.strip * loop.row_extent < least_tile_points) {
    (tiles.strip < loop.strip_extent ? tiles.strip : tiles.front) *= 2;
  }
  if (loop.front_extent * loop.strip_extent * loop.row_extent <= 4 * least_tile_points) {
    // A second thread would cost more than it brings, so one tile takes everything.
    tiles.depth = std::min<int64_t>(loop.steps, 1 << 10);
    tiles.front = std::max<int64_t>(loop.front_extent + loop.front_skew * tiles.depth, 1);
    tiles.strip = std::max<int64_t>(loop.strip_extent + loop.strip_skew * tiles.depth, 1);
    tiles.steps = tiles.depth;
    return tiles;
  }

  // A core gets little of a last cache that is larger than this, as others use it too.
  constexpr int64_t most_shared_bytes = 12 << 20;
  const int64_t own_bytes = machine.l2_bytes * 6 / 10;
  const int64_t shared_bytes =
      std::min(machine.l3_bytes * 7 / 10 / threads + machine.l2_bytes, most_shared_bytes);
  constexpr int64_t useful_depth = 4;
  int64_t depth = deepest_fit(loop, tiles, own_bytes, threads);
  if (depth < useful_depth) depth = deepest_fit(loop, tiles, shared_bytes, threads);
  while (depth < useful_depth && tiles.front > 4 && has_strips) {
    tiles.front /= 2;
    depth = deepest_fit(loop, tiles, shared_bytes, threads);
  }
  tiles.depth = depth;
  tiles.steps = steps_in_a_round(loop, tiles, threads);
  return tiles;
}

int64_t steps_in_a_round(const TimeLoopState& loop, const Pace& tiles, int threads) {
  // With many strips to a band, it matters little that the last ones leave some threads idle.
  const bool bands_suffice = strips(loop, tiles) >= 4 * int64_t{threads};
  return tiles.depth * (bands_suffice ? 1 : threads);
}

}  // namespace outboard::compile
