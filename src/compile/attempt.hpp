#pragma once

#include "ir/program.hpp"
#include "support/log.hpp"
#include "transform/outcome.hpp"

// A schedule says where a pipeline applies each checked rewrite, and with what sizes. A refused
// rewrite leaves the program as it was, and gives its reason under the `passes` log.

namespace outboard::compile {

template <class T>
bool accepted(const transform::Outcome<T>& outcome) {
  if (!outcome) log(LogTopic::passes, "refused: " + outcome.refusal().reason);
  return static_cast<bool>(outcome);
}

inline bool attempt(ir::Program& program, const transform::Outcome<ir::Program>& outcome) {
  if (accepted(outcome)) program = *outcome;
  return static_cast<bool>(outcome);
}

}  // namespace outboard::compile
