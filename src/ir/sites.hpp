#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/program.hpp"

// A loop is named by its variable, which rewrites keep wherever they can.

namespace outboard::ir {

/// The statement that declares a variable or a buffer, which must exist.
Stmt find_declaration(const Program& program, const Symbol& symbol);
For find_loop(const Program& program, const Symbol& var);

/// The program with other statements in place of a loop.
Program replace_loop(Program program, const Symbol& var, const Body& replacement);

/// The statement that follows another in its body, if any does.
std::optional<Stmt> find_next(const Program& program, const Stmt& stmt);
/// The program with other statements in place of `first` and the one that follows it.
Program replace_pair(Program program, const Stmt& first, const Body& replacement);

/// The variables of all loops, each before those inside it.
std::vector<Symbol> all_loops(const Body& body);

/// The loop, and each loop below that is the only statement of the one before.
std::vector<For> perfect_nest(const For& loop);
/// The leading part of `perfect_nest` whose loops are parallel, have a step of 1, and have bounds
/// that neither read memory nor use each other's variables: a box of independent points.
std::vector<For> parallel_box(const For& loop);
/// Nests the loops, outermost first, around a new innermost body.
Body nest(std::span<const For> loops, Body innermost);

}  // namespace outboard::ir
