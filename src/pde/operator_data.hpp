#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "pde/lower_operator.hpp"
#include "runtime/kernel.hpp"

namespace outboard::pde::detail {

/// Equations lowered for fields of certain layouts, and their kernels.
class Executable {
 public:
  explicit Executable(LoweredOperator lowered) : lowered_(std::move(lowered)) {}

  [[nodiscard]] const LoweredOperator& lowered() const { return lowered_; }
  /// Compiled on first use.
  runtime::Kernel kernel(bool tile_in_time);

 private:
  LoweredOperator lowered_;
  std::array<std::optional<runtime::Kernel>, 2> kernels_;
};

struct OperatorData {
  std::vector<Equation> equations;
  Named named;
  std::string device;
  Executable executable;  ///< For the fields that the equations name.
};

}  // namespace outboard::pde::detail
