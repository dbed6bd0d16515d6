#pragma once

#include "support/machine.hpp"

namespace outboard::cpu {

/// Sets the architecture, model, fingerprint and vector unit, from what the processor reports.
void examine_instruction_set(Machine& machine);

}  // namespace outboard::cpu
