#pragma once

#include <string>

#include "helpers/program_state.hpp"
#include "helpers/random_choices.hpp"

namespace outboard::test {

struct RandomProgram {
  std::string text;
  Scalars scalars;
};

/// A small program of the array stage, around a time loop `t`, that is free of undefined behaviour
/// on a `State`. Its real results are smooth in their inputs, so that rounding stays small.
RandomProgram random_program(Choices& choose);

}  // namespace outboard::test
