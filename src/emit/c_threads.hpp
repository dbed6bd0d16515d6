#pragma once

#include <functional>

#include "emit/c_strand.hpp"

namespace outboard::emit {

/// Writes statements in their own braces, as part of a strand.
using BodyWriter = std::function<void(const ir::Body&, Strand&)>;

/// The loop, with the threaded loops directly inside it, becomes a function that each thread calls.
/// If there is nothing to share, the thread at hand calls it alone.
void write_threaded_loop(CFile& file, Strand& caller, const ir::For& loop,
                         const BodyWriter& write_body);

/// Threads claim iterations in order, so whatever one awaits has been started by another. The
/// body may use `task`, its iteration, whose counter is `progress[task - first_task]`.
void write_pipelined_loop(CFile& file, Strand& caller, const ir::For& loop,
                          const BodyWriter& write_body);

}  // namespace outboard::emit
