#pragma once

#include "ir/program.hpp"
#include "outboard/error.hpp"

namespace outboard::pde::detail {

/// Whether the maps of a step read later levels than they write, so that time must run backward.
/// Maps that read their own field decide, and it is an error if they disagree. Without any, the
/// fields that one map writes and another reads decide.
bool runs_backward(const ir::Body& maps, const ir::Symbol& time, const Location& where);

}  // namespace outboard::pde::detail
