#pragma once

#include <mutex>

namespace outboard {

/// Guards the process's shared tables. Hold it briefly, and never across a compilation or a run:
/// `fork` waits for it, so that a child finds it free and the tables whole. It may be nested.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_tables();

}  // namespace outboard
