#include "array/execute.hpp"

#include <utility>

#include "compile/pacer.hpp"
#include "device/cpu/host.hpp"
#include "device/cpu/pool.hpp"

namespace outboard::array {

void execute(const runtime::Kernel& kernel, const ir::Arguments& arguments,
             decltype(ir::Host::result) result, const std::function<void()>& poll,
             decltype(ir::Host::exchange) exchange) {
  const int threads = cpu::thread_count();
  compile::Pacer pacer(cpu::host_machine(), threads);
  ir::Host host;
  host.pace = [&](const ir::TimeLoopState& loop) {
    if (poll && loop.steps_done > 0) poll();
    return pacer(loop);
  };
  if (poll) host.poll = std::ref(poll);
  host.result = std::move(result);
  host.exchange = std::move(exchange);
  kernel.run(arguments, host, threads);
}

void execute(const runtime::GpuKernel& kernel, const runtime::GpuArguments& arguments,
             const runtime::GpuResult& result, const std::function<void()>& poll,
             decltype(ir::Host::exchange) exchange) {
  ir::Host host;
  if (poll) host.poll = std::ref(poll);
  host.exchange = std::move(exchange);
  kernel.run(arguments, host, result);
}

}  // namespace outboard::array
