#pragma once

#include <span>

#include "ir/expr.hpp"

namespace outboard::pde::detail {

/// An operator on numbers that are all doubles, whatever their type would be. Truth is 1 or 0.
double computed(ir::OpCode code, std::span<const double> operands);

}  // namespace outboard::pde::detail
