#pragma once

#include <vector>

#include "ir/program.hpp"

// What is decided while statements are still maps. All take and return the array stage.

namespace outboard::compile {

/// The top-level loops that hold maps.
std::vector<ir::Symbol> find_time_loops(const ir::Program& program);

/// Updates each ring in place where it can. Statements that only record a ring's values move to
/// the start of the step if they are in the way.
ir::Program fold_rings(ir::Program program, const std::vector<ir::Symbol>& time_loops);

/// Fuses neighbouring stencils of a step that have a buffer in common, and at most `stream_limit`
/// buffers between them.
ir::Program fuse_stencils(ir::Program program, const std::vector<ir::Symbol>& time_loops,
                          std::size_t stream_limit);

}  // namespace outboard::compile
