#pragma once

#include "support/machine.hpp"

namespace outboard::cpu {

/// Sets the cores that this process may run on, and the sizes of their caches. Whatever hwloc does
/// not know keeps its value.
void examine_topology(Machine& machine);

}  // namespace outboard::cpu
