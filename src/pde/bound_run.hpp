#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outboard/pde/operator.hpp"
#include "outboard/program.hpp"

namespace outboard::pde::detail {

/// A call of `apply` that something else is to carry out.
struct BoundRun {
  struct Number {
    std::string name;
    std::optional<Constant> constant;  ///< None for the steps and `dt`.
    double value;
  };

  outboard::detail::StatePointer state;  ///< Its example is this call.
  /// What the parameters of its signature stand for, in their order. No field is replaced yet.
  std::vector<Function> fields{};
  std::vector<Number> numbers{};
};

/// Checks the options as `apply` does. The replacements must be laid out as the operator's own
/// fields, and no field may be in blocks or spread over ranks.
BoundRun bind_run(const Operator& op, const ApplyOptions& options);

}  // namespace outboard::pde::detail
