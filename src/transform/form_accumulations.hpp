#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Writes `s = s + v`, and its like for the other reducing operators, as an accumulating store,
/// where a loop around it keeps to that one element. It sees through a choice between updating and
/// not, and through Python's `min` and `max`. Only a variable's sum of several terms is regrouped.
/// Takes and returns the loop stage.
ir::Program form_accumulations(ir::Program program);

}  // namespace outboard::transform
