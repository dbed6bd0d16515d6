#pragma once

#include <string>

#include "ir/program.hpp"

namespace outboard::emit {

/// A placed program as one C file, with OpenMP and GNU vector extensions, that defines the entry
/// point of abi.hpp. It must be compiled without contraction of multiplies and adds. The host has
/// one queue, so `Async` bodies run at once. A predicated loop whose lanes overfill a register of
/// `vector_bytes` runs as several vectors, which take each statement in turn.
std::string emit_c(const ir::Program& program, int vector_bytes = 64, bool polls = true);

struct CFile;

/// The two steps of that, for whoever adds to the file between them.
CFile c_file_for(const ir::Program& program);
void write_entry_point(CFile& file, const ir::Program& program);

}  // namespace outboard::emit
