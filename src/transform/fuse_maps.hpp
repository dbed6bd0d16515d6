#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Joins a map with the one that follows it over the same ranges, so that they can share loads and
/// arithmetic. Where the second reads what the first stored at the same point, it takes the value
/// directly. It may not otherwise touch what the first writes, nor write what the first reads at
/// another point. No bit of a result changes. Takes and returns the array stage.
Outcome<ir::Program> fuse_maps(const ir::Program& program, const ir::Stmt& first);

}  // namespace outboard::transform
