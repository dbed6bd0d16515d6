#pragma once

#include "ir/program.hpp"
#include "transform/outcome.hpp"

namespace outboard::transform {

/// Exchanges a statement with the one that follows it, if neither touches an element that the other
/// writes. Keeps the stage.
Outcome<ir::Program> swap_statements(const ir::Program& program, const ir::Stmt& first);

}  // namespace outboard::transform
