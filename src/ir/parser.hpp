#pragma once

#include <string_view>

#include "ir/program.hpp"

namespace outboard::ir {

/// Reads what `print` writes; `//` starts a comment. A name means its latest declaration.
/// Bad text raises an `Error` with its line and column. Only syntax and types are checked here:
/// see `verify`.
Program parse(std::string_view text);

}  // namespace outboard::ir
