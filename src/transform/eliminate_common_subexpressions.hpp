#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Names each value, loads included, that is used more than once between one store and the next.
/// Takes the loop or placed stage, and keeps it.
ir::Program eliminate_common_subexpressions(ir::Program program);

}  // namespace outboard::transform
