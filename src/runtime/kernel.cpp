#include "runtime/kernel.hpp"

#include <algorithm>
#include <atomic>
#include <ctime>
#include <exception>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "device/cpu/pool.hpp"
#include "emit/abi.hpp"
#include "ir/interpreter.hpp"
#include "runtime/library/routines.hpp"
#include "support/error.hpp"

namespace outboard::runtime {
namespace {

static_assert(cpu::block_slack_bytes >= ir::slack_bytes);

/// What generated code reaches through its table, for one run.
struct Run {
  const ir::Host& host;
  std::thread::id caller = std::this_thread::get_id();
  std::int64_t next_poll_ms = 0;
  std::atomic<int> stopped = 0;  ///< The failure that the host's poll raised.
  std::mutex mutex{};
  std::vector<std::exception_ptr> failures{};  ///< Numbered from 1.
};

/// Keeps an exception from unwinding through C. Returns its number, or 0.
template <class Action>
int attempt(void* context, const Action& action) noexcept {
  Run& run = *static_cast<Run*>(context);
  try {
    action(run);
    return 0;
  } catch (...) {
    const std::lock_guard lock(run.mutex);
    run.failures.push_back(std::current_exception());
    return static_cast<int>(run.failures.size());
  }
}

void* allocate(void* context, std::int64_t count, std::int64_t element_bytes, int* failure) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max() / 2;
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes) || bytes < 0) bytes = most;
  void* memory = nullptr;
  *failure = attempt(context, [&](const Run&) { memory = cpu::take_block(std::min(bytes, most)); });
  return memory;
}

int call(void* context, int routine, void* const* buffers, const std::int64_t* scalars) {
  return attempt(context, [&](const Run& run) {
    const ir::RoutineInfo& row = info(static_cast<ir::Routine>(routine));
    if (row.in_library()) {
      return library::run(row.routine, {buffers, row.buffers.size()},
                          {scalars, scalars + row.scalars});
    }
    row.run({buffers, row.buffers.size()}, {scalars, scalars + row.scalars}, run.host);
  });
}

int fail_check(void* context, int kind, const char* message, int count,
               const std::int64_t* values) {
  return attempt(context, [&](const Run& /*run*/) {
    raise(static_cast<Error::Kind>(kind), {}, ir::check_message(message, {values, values + count}));
  });
}

int hand_over(void* context, std::int64_t site, int buffer_count, void* const* buffers,
              int value_count, const unsigned char* types, const emit::Scalar* scalars) {
  return attempt(context, [&](const Run& run) {
    std::vector<std::shared_ptr<std::byte>> memory(buffer_count);
    std::transform(buffers, buffers + buffer_count, memory.begin(), cpu::share_block);
    std::vector<ir::Value> values(value_count);
    for (int i = 0; i < value_count; ++i) {
      const auto type = static_cast<ir::Type>(types[i]);
      values[i] = is_real(type) ? ir::Value::of_real(scalars[i].real, type)
                                : ir::Value::of_integer(scalars[i].integer, type);
    }
    if (run.host.result) run.host.result(site, memory, values);
  });
}

/// Generated code asks far more often than the host, which may have to take a lock, need hear.
int poll(void* context) {
  constexpr std::int64_t interval_ms = 20;
  Run& run = *static_cast<Run*>(context);
  if (run.stopped != 0 || std::this_thread::get_id() != run.caller) return run.stopped;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  const std::int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (now_ms < run.next_poll_ms) return 0;
  run.next_poll_ms = now_ms + interval_ms;
  return run.stopped = attempt(context, [](const Run& same) { same.host.poll(); });
}

}  // namespace

Kernel::Kernel(std::shared_ptr<const cpu::Module> module)
    : module_(std::move(module)), entry_(module_->symbol(emit::entry_point_name)) {}

void Kernel::run(const ir::Arguments& arguments, const ir::Host& host, int threads) const {
  std::vector<emit::Scalar> scalars;
  scalars.reserve(arguments.scalars.size());
  for (const ir::Value& value : arguments.scalars) {
    scalars.push_back(is_real(value.type) ? emit::Scalar{.real = value.real}
                                          : emit::Scalar{.integer = value.integer});
  }
  Run run{host};
  const emit::RuntimeTable table{&run,      allocate, cpu::release_block,  call, fail_check,
                                 hand_over, poll,     std::max(threads, 1)};
  const int failure =
      reinterpret_cast<emit::EntryPoint*>(entry_)(&table, scalars.data(), arguments.buffers.data());
  // What the host raised is never lost, even if the run had all but ended.
  const int reported = run.stopped != 0 ? run.stopped.load() : failure;
  if (reported != 0) std::rethrow_exception(run.failures.at(reported - 1));
}

}  // namespace outboard::runtime
