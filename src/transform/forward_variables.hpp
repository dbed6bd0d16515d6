#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Removes the copies between variables that tracing leaves, so that nests become perfect and sums
/// show as such. A variable that only feeds another becomes that one; one that is stored once
/// becomes a let; and a let of one load gives way to the load, where the memory is sure not to have
/// changed. No bit of a result changes. Keeps the stage.
ir::Program forward_variables(ir::Program program);

}  // namespace outboard::transform
