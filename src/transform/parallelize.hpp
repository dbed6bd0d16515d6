#pragma once

#include <optional>

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Marks a serial loop as parallel, if no iteration touches an element that another writes.
/// One that may fail must not write a parameter. A loop already known to be independent is left as
/// it is. Keeps the stage.
Outcome<ir::Program> parallelize(const ir::Program& program, const ir::Symbol& loop);

/// The same, and shares the iterations among the CPU's threads.
Outcome<ir::Program> run_on_threads(const ir::Program& program, const ir::Symbol& loop);

/// A loop inside a vector loop can neither be scheduled nor allocate arrays.
std::optional<Refusal> refuse_within_vectors(const ir::Program& program, const ir::Symbol& loop);

}  // namespace outboard::transform
