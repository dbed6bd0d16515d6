#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Proof that a time loop can be tiled. Each statement of the loop is a sweep: a box of parallel
/// loops, perhaps under a condition. With each sweep's points moved along by its shift, and each
/// step's by the skew, no dependence runs backwards along a tiled axis.
struct Skewing {
  struct Axis {
    std::int64_t skew = 0;
    std::vector<std::int64_t> shifts;  ///< One for each sweep.
    ir::Expr begin = 0;                ///< Of all the shifted sweeps together.
    ir::Expr end = 0;
  };

  ir::Symbol time_loop;
  std::vector<Axis> axes;
};

/// Finds the least shifts and skews for the first `axes` loops of each sweep, 1 or 2.
Outcome<Skewing> find_skewing(const ir::Program& program, const ir::Symbol& time_loop,
                              std::size_t axes);

/// Any positive values known before the loop.
struct TimeTileSizes {
  ir::Expr depth;  ///< Steps.
  ir::Expr front;  ///< Along the first axis.
  ir::Expr strip;  ///< Along the second, if it is tiled.
};

/// Takes `depth` steps at a time over one small part of the grid, while that is in cache. Each
/// strip of each band of steps is a task that moves front by front along the first axis. Tasks run
/// on threads as a pipeline, each staying behind the strip beside it and the band before it.
///
/// The loop's sweeps must be the ones that `skewing` was found for. No bit of a result changes.
/// Takes and returns the loop stage.
ir::Program tile_in_time(const ir::Program& program, const Skewing& skewing,
                         const TimeTileSizes& sizes);

}  // namespace outboard::transform
