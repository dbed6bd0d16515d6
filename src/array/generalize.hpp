#pragma once

#include "ir/program.hpp"

namespace outboard::array {

/// Turns a program's sizes, offsets and numbers into scalar parameters, and adds their values to
/// the arguments, so that one kernel serves them all. Zeros and ones stay.
void generalize(ir::Program& program, ir::Arguments& arguments);

}  // namespace outboard::array
