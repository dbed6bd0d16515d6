#pragma once

#include "ir/program.hpp"
#include "runtime/kernel.hpp"
#include "support/machine.hpp"

namespace outboard::compile {

/// No option changes a bit of the result.
struct CpuOptions {
  /// Whether to tile top-level loops in time where that is legal. It needs several steps to pay.
  bool tile_in_time = true;
};

/// Takes the array stage and returns the placed stage.
ir::Program optimize_for_cpu(const ir::Program& program, const Machine& machine,
                             const CpuOptions& options = {});

/// The program optimised and compiled for this CPU, or found so in the kernel cache.
runtime::Kernel compile_for_cpu(const ir::Program& program, const CpuOptions& options = {});

}  // namespace outboard::compile
