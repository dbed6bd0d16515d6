#pragma once

#include <string>

namespace outboard {

/// The linker's hash of this library, as raw bytes: it changes whenever Outboard's code does.
std::string build_id();

}  // namespace outboard
