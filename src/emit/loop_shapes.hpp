#pragma once

#include <vector>

#include "ir/traverse.hpp"

// What the emitter needs to know of a loop, to share it among threads and to keep it stoppable.

namespace outboard::emit {

/// The loop, and the threaded loops directly inside it whose bounds let them share its threads.
std::vector<ir::For> threaded_together(const ir::For& loop);

/// Whether some iterations of a nest of those may take longer than others.
bool is_uneven(const std::vector<ir::For>& nest);

/// Whether the loop may run for long: it holds a loop or a call, or nothing bounds its length, as
/// a buffer that it steps through would.
bool may_run_long(const ir::For& loop);

/// Whether a statement of any of these kinds stands in the body, at any depth.
template <class... Kinds>
bool holds(const ir::Body& body) {
  bool found = false;
  ir::for_each_stmt(body,
                    [&](const ir::Stmt& stmt) { found |= ((stmt.as<Kinds>() != nullptr) || ...); });
  return found;
}

}  // namespace outboard::emit
