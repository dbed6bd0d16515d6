#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "runtime/gpu/gpu_kernel.hpp"
#include "runtime/kernel.hpp"

namespace outboard::array {

/// Runs an array program on the CPU's threads.
void execute(const runtime::Kernel& kernel, const ir::Arguments& arguments,
             decltype(ir::Host::result) result, const std::function<void()>& poll = {},
             decltype(ir::Host::exchange) exchange = {});
/// And on an accelerator.
void execute(const runtime::GpuKernel& kernel, const runtime::GpuArguments& arguments,
             const runtime::GpuResult& result, const std::function<void()>& poll = {},
             decltype(ir::Host::exchange) exchange = {});

}  // namespace outboard::array
