#pragma once

#include <optional>
#include <span>

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Why the perfectly nested loops cannot run in any order of nesting, if they cannot. They must be
/// serial or parallel, with fixed bounds, and no dependence may run forwards along one of them
/// and backwards along another.
std::optional<Refusal> check_permutable(const ir::Program& program, std::span<const ir::For> band);

}  // namespace outboard::transform
