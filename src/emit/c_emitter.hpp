#pragma once

#include <string>

#include "ir/program.hpp"

namespace outboard::emit {

/// A placed program as one C file, with OpenMP and GNU vector extensions, that defines the entry
/// point of abi.hpp. It must be compiled without contraction of multiplies and adds. The host has
/// one queue, so `Async` bodies run at once.
std::string emit_c(const ir::Program& program);

}  // namespace outboard::emit
