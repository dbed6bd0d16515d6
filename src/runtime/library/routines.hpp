#pragma once

#include <cstdint>
#include <span>

#include "ir/calls.hpp"

namespace outboard::library {

/// Runs a library routine of the call table on the host. Any thread may call it.
void run(ir::Routine routine, std::span<void* const> buffers,
         std::span<const std::int64_t> scalars);

}  // namespace outboard::library
