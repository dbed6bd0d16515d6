#pragma once

#include <cstdint>

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Takes a serial loop of one store, whose operands do not read the buffer that it stores in.
/// Computes those for `size` iterations at a time in a parallel loop, and then stores them in
/// order. No bit of a result changes. Takes and returns the loop stage.
Outcome<ir::Program> split_scatter(const ir::Program& program, const ir::Symbol& loop,
                                   std::int64_t size);

}  // namespace outboard::transform
