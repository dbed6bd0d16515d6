#include "runtime/kernel.hpp"

#include <algorithm>
#include <exception>
#include <limits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "device/cpu/memory.hpp"
#include "ir/interpreter.hpp"
#include "support/error.hpp"

namespace outboard::runtime {
namespace {

/// What generated code reaches through its table, for one run.
struct Run {
  const ir::Host& host;
  std::unordered_map<void*, std::shared_ptr<std::byte>> allocations{};
  std::exception_ptr failure{};
};

/// Keeps an exception from unwinding through C. Returns whether there was one.
template <class Action>
bool failed(void* context, const Action& action) noexcept {
  Run& run = *static_cast<Run*>(context);
  try {
    action(run);
    return false;
  } catch (...) {
    run.failure = std::current_exception();
    return true;
  }
}

void* allocate(void* context, std::int64_t count, std::int64_t element_bytes) {
  void* memory = nullptr;
  failed(context, [&](Run& run) {
    const std::int64_t most = std::numeric_limits<std::int64_t>::max() / 2 / element_bytes;
    auto block = cpu::allocate(std::min(count, most) * element_bytes + 2 * ir::slack_bytes,
                               "a temporary array");
    void* first = block.get() + ir::slack_bytes;
    run.allocations.emplace(first, std::move(block));
    memory = first;
  });
  return memory;
}

void release(void* context, void* memory) { static_cast<Run*>(context)->allocations.erase(memory); }

int call(void* context, int routine, void* const* buffers, const std::int64_t* scalars) {
  return failed(context, [&](const Run& run) {
    const ir::RoutineInfo& row = info(static_cast<ir::Routine>(routine));
    row.run({buffers, row.buffers.size()}, {scalars, scalars + row.scalars}, run.host);
  });
}

void fail_check(void* context, const char* message, int count, const std::int64_t* values) {
  failed(context, [&](const Run& /*run*/) {
    raise(Error::Kind::value, {}, ir::check_message(message, {values, values + count}));
  });
}

int poll(void* context) {
  return failed(context, [](const Run& run) { run.host.poll(); });
}

}  // namespace

Kernel::Kernel(std::shared_ptr<const cpu::Module> module)
    : module_(std::move(module)),
      entry_(reinterpret_cast<emit::EntryPoint*>(module_->symbol(emit::entry_point_name))) {}

void Kernel::run(const ir::Arguments& arguments, const ir::Host& host, int threads) const {
  std::vector<emit::Scalar> scalars;
  scalars.reserve(arguments.scalars.size());
  for (const ir::Value& value : arguments.scalars) {
    scalars.push_back(is_real(value.type) ? emit::Scalar{.real = value.real}
                                          : emit::Scalar{.integer = value.integer});
  }
  Run run{host};
  const emit::RuntimeTable table{&run, allocate, release, call, fail_check, poll, threads};
  if (entry_(&table, scalars.data(), arguments.buffers.data()) == 0) return;
  require(run.failure != nullptr, "a kernel failed without a reason");
  std::rethrow_exception(run.failure);
}

}  // namespace outboard::runtime
