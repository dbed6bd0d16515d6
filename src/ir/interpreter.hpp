#pragma once

#include <string>
#include <vector>

#include "ir/program.hpp"

namespace outboard::ir {

/// Runs a well-formed program of any stage, slowly, and defines what it means. A failed `Check`
/// raises its user's error. An `InternalError` reports whatever would be undefined in compiled
/// code: a broken assumption, an index out of bounds, a read of what was never written, and a
/// race between iterations that may run at once.
void interpret(const Program& program, const Arguments& arguments, const Host& host = {});

/// The message of a failed check, given its values.
std::string check_message(std::string message, const std::vector<std::int64_t>& values);

}  // namespace outboard::ir
