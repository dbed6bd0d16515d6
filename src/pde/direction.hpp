#pragma once

#include <span>

#include "ir/program.hpp"
#include "outboard/error.hpp"

namespace outboard::pde::detail {

/// Whether the stores of a step read later levels than they write, so that time must run backward.
/// Assignments that read their own field decide, and it is an error if they disagree. Without any,
/// the fields that one writes and another reads decide.
bool runs_backward(std::span<const ir::Store> stores, const ir::Symbol& time,
                   const Location& where);

}  // namespace outboard::pde::detail
