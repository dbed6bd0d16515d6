#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Loads once, before an innermost loop and only if it runs, the elements that each of its
/// iterations would load unchanged. Takes the loop or placed stage, and keeps it.
ir::Program hoist_loads(ir::Program program);

}  // namespace outboard::transform
