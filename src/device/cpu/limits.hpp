#pragma once

#include <optional>
#include <string>

#include "device/cpu/host.hpp"

namespace outboard::cpu {

// What Linux lets this process use. Both versions of control groups are read, from the process's
// own group up to the top. `root` is the folder that holds proc/ and sys/.

/// Physical memory, lowered by control groups and by the limits of `ulimit -v` and `ulimit -d`.
MemoryStatus read_memory_limits(const std::string& root = "");

/// How many processors' worth of time the control groups allow, rounded up, if they set a limit.
std::optional<int> read_processor_quota(const std::string& root = "");

}  // namespace outboard::cpu
