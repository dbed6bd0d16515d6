#pragma once

#include <string>

#include "ir/program.hpp"

namespace outboard::ir {

/// The program as text, which `parse` reads back to a program that prints the same.
/// docs/architecture.md shows the syntax. It is not a stable format.
std::string print(const Program& program);

/// For messages: symbols that share a name are not told apart from one call to the next.
std::string print(const Expr& expr);

}  // namespace outboard::ir
