#pragma once

#include "ir/program.hpp"

namespace outboard::transform {

/// Moves each allocation of a body that only one loop uses, with every iteration keeping to a slice
/// of its own, into that loop as one slice. What is left with a few constant indices becomes
/// variables. No bit of a result changes. Takes and returns the loop stage.
ir::Body shrink_temporaries(ir::Body body);

}  // namespace outboard::transform
