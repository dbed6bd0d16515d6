#include "compile/pacer.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace outboard::compile {

ir::Pace choose_tiles(const ir::TimeLoopState& loop, const Machine&, int) {
  ir::Pace p{1, 6, 4, 32, 128};
  if (loop.tiled_axes == 1) p = {1, 12, 4, 1, 1 << 20};
  if (loop.row_extent == 1) p.front = 4096;
  if (loop.tiled_axes == 0) p.depth = 1;
  if (const char* t = getenv("TILES"))
    sscanf(t, "%ld,%ld,%ld,%ld", &p.depth, &p.front, &p.strip, &p.block);
  return p;
}

ir::Pace Pacer::operator()(const ir::TimeLoopState& loop) {
  last_ = choose_tiles(loop, machine_, threads_);
  last_.steps = last_.depth * 100;
  return last_;
}

}  // namespace outboard::compile
