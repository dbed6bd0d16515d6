#pragma once

#include <optional>
#include <string>

#include "ir/program.hpp"

namespace outboard::ir {

/// The first way in which the program is ill-formed, if any: scopes, types, ranks, layouts, what
/// its stage allows, and what each kind of loop may hold.
std::optional<std::string> verify(const Program& program);

}  // namespace outboard::ir
