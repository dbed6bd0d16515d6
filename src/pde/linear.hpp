#pragma once

#include <optional>

#include "ir/expr.hpp"

namespace outboard::pde::detail {

struct Line {
  ir::Expr slope;
  ir::Expr intercept;
};

/// A real expression as `slope * unknown + intercept`, if it is linear in the unknown.
std::optional<Line> split_linear(const ir::Expr& expression, const ir::Expr& unknown);

}  // namespace outboard::pde::detail
