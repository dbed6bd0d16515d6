#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "pde/lower_equations.hpp"
#include "runtime/kernel.hpp"

namespace outboard::pde::detail {

class OperatorData {
 public:
  OperatorData(LoweredOperator lowered, std::string device)
      : lowered_(std::move(lowered)), device_(std::move(device)) {}

  [[nodiscard]] const LoweredOperator& lowered() const { return lowered_; }
  [[nodiscard]] const std::string& device() const { return device_; }

  /// Compiled on first use.
  runtime::Kernel kernel(bool tile_in_time);

 private:
  LoweredOperator lowered_;
  std::string device_;
  std::array<std::optional<runtime::Kernel>, 2> kernels_;
};

}  // namespace outboard::pde::detail
