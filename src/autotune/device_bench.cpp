#include <algorithm>
#include <chrono>
#include <cstring>

#include "autotune/bench.hpp"
#include "autotune/sample_call.hpp"
#include "device/cpu/memory.hpp"
#include "emit/dialect.hpp"
#include "runtime/gpu/accelerator.hpp"
#include "runtime/gpu/library.hpp"
#include "runtime/gpu/staging.hpp"
#include "support/always.hpp"

namespace outboard::tuning {
namespace {

using runtime::Accelerator;
using Memory = std::shared_ptr<gpu::Memory>;

constexpr std::string_view device_purpose = "a measurement";
constexpr int chains_per_thread = 8;
constexpr int items_per_thread = 4;

constexpr std::string_view stream_body = R"(
  for (int k = 0; k < ITEMS; ++k) {
    const long i = (block * ITEMS + k) * THREADS + thread;
    if (i < count) values[i] = values[count + i] + values[2 * count + i];
  }
)";

constexpr std::string_view arithmetic_body = R"(
  const Real factor = values[0];
  Real x[CHAINS];
  _Pragma("unroll") for (int k = 0; k < CHAINS; ++k) x[k] = factor + (Real)(thread + k);
  for (int i = 0; i < (int)count; ++i) {
    _Pragma("unroll") for (int k = 0; k < CHAINS; ++k) x[k] = x[k] * factor + factor;
  }
  Real sum = 0;
  _Pragma("unroll") for (int k = 0; k < CHAINS; ++k) sum += x[k];
  values[1 + block * THREADS + thread] = sum;
)";

/// Queues work, and waits for it even if it fails, since its memory is about to go.
template <class Queue>
void run_on(Accelerator& accelerator, const Queue& queue) {
  const auto lock = accelerator.lock();
  then_always(queue, [&] { accelerator.finish(); });
}

/// A kernel of an array `values` and an integer `count`.
struct Probe {
  std::string name;
  std::string_view body;
  ir::Type type;
  int threads;
  int chain_count = 1;

  [[nodiscard]] std::string source(const Gpu& gpu) const {
    const emit::Dialect& dialect = emit::dialect_of(gpu);
    const bool is_wide = type == ir::Type::f64;
    const bool offsets = dialect.takes_offsets;
    return fmt::format(
        "{}{}typedef {} Real;\n#define THREADS {}\n#define ITEMS {}\n#define CHAINS {}\n"
        "{} {}({}Real* values, {}long count) {{\n"
        "  const long block = {};\n  const int thread = {};{}}}\n",
        dialect.preamble, is_wide ? dialect.enable_float64 : "", is_wide ? "double" : "float",
        threads, items_per_thread, chain_count,
        fmt::format(fmt::runtime(dialect.kernel), threads, 1, 1, threads), name, dialect.in_device,
        offsets ? "long no_offset, " : "", dialect.block[0], dialect.thread[0], body);
  }

  [[nodiscard]] gpu::Launch launch(const gpu::Module& module, std::int64_t blocks,
                                   gpu::Memory& values, std::int64_t count) const {
    return {&module,
            name,
            {blocks, 1, 1},
            {threads, 1, 1},
            {gpu::Address{&values}, ir::Value::of_integer(count)}};
  }
};

class DeviceBench final : public Bench {
 public:
  explicit DeviceBench(Accelerator& accelerator) : accelerator_(accelerator) {}

  /// A routine may take several times as much for itself.
  [[nodiscard]] std::int64_t room() const override {
    return std::min({(accelerator_.capacity() - accelerator_.bytes_in_use()) / 4,
                     accelerator_.description().largest_allocation});
  }
  [[nodiscard]] bool has_float64() const override { return accelerator_.description().has_float64; }

  Run routine(const placement::RoutineWork& work) override {
    const SampleCall call(work);
    std::vector<Memory> owners;
    std::vector<gpu::Address> buffers;
    for (const std::int64_t bytes : call.bytes) {
      buffers.push_back({owners.emplace_back(filled(bytes, work.number.real)).get()});
    }
    return [this, call, owners, buffers] {
      run_on(accelerator_, [&] { run_routine(accelerator_, call.routine, buffers, call.scalars); });
    };
  }

  Run stream(std::int64_t bytes, int passes) override {
    const std::int64_t count = std::max<std::int64_t>(bytes / 12, 1);
    return launches(streaming(), (count - 1) / (items_per_thread * std::int64_t{threads_}) + 1,
                    12 * count, count, passes);
  }

  Arithmetic arithmetic(ir::Type type, bool is_serial, std::int64_t steps) override {
    const Probe probe =
        is_serial ? Probe{"probe_serial", arithmetic_body, type, 1}
                  : Probe{"probe_parallel", arithmetic_body, type, threads_, chains_per_thread};
    const std::int64_t blocks = is_serial ? 1 : 16 * accelerator_.description().units;
    const std::int64_t threads = blocks * probe.threads;
    return {launches(probe, blocks, (1 + threads) * info(type).bytes, steps, 1),
            2.0 * probe.chain_count * static_cast<double>(threads * steps)};
  }

  /// Some drivers finish compiling only at the first launch.
  void compile() override {
    Probe probe = streaming();
    probe.name += std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
    const Memory values = filled(12, probe.type);
    std::unique_ptr<gpu::Module> module;
    const auto lock = accelerator_.lock();
    run_on(accelerator_, [&] {
      gpu::Device& device = accelerator_.device();
      module = device.load(device.compile(probe.source(accelerator_.description())));
      device.launch(0, probe.launch(*module, 1, *values, 1));
    });
    module.reset();
  }

 private:
  [[nodiscard]] Probe streaming() const {
    return {"probe_stream", stream_body, ir::Type::f32, threads_};
  }

  Memory filled(std::int64_t bytes, ir::Type type) {
    const auto values = sample_values(type);
    Memory memory;
    run_on(accelerator_, [&] {
      memory = accelerator_.allocate(bytes, device_purpose);
      const gpu::Address first{memory.get()};
      std::int64_t done = std::min(bytes, std::ssize(values));
      accelerator_.device().upload(0, first, values.data(), done);
      for (; done < bytes; done *= 2) {
        accelerator_.device().copy(0, first + done, first, std::min(done, bytes - done));
      }
    });
    return memory;
  }

  Run launches(const Probe& probe, std::int64_t blocks, std::int64_t bytes, std::int64_t count,
               int passes) {
    const Memory values = filled(bytes, probe.type);
    return [this, probe, blocks, values, count, passes,
            module = std::shared_ptr<const gpu::Module>()]() mutable {
      run_on(accelerator_, [&] {
        if (!module) module = accelerator_.module(probe.source(accelerator_.description()));
        const gpu::Launch launch = probe.launch(*module, blocks, *values, count);
        for (int pass = 0; pass < passes; ++pass) accelerator_.device().launch(0, launch);
      });
    };
  }

  Accelerator& accelerator_;
  int threads_ = std::min(accelerator_.description().most_threads, 256);
};

}  // namespace

std::unique_ptr<Bench> device_bench(Accelerator& accelerator) {
  return std::make_unique<DeviceBench>(accelerator);
}

Run copy_between(Accelerator& accelerator, std::int64_t bytes, Way way) {
  // Each way has its own half.
  const std::int64_t second = way == Way::both ? bytes : 0;
  const std::shared_ptr<std::byte> host = cpu::allocate(second + bytes, device_purpose);
  std::memset(host.get(), 1, second + bytes);
  const auto lock = accelerator.lock();
  const Memory memory = accelerator.allocate(second + bytes, device_purpose);
  return [&accelerator, bytes, way, second, host, memory] {
    run_on(accelerator, [&] {
      using runtime::Strided;
      runtime::Staging staging(accelerator);
      if (way != Way::up) {
        staging.download(
            {.parts = {{Strided::contiguous(host.get() + second, bytes), {memory.get(), second}}},
             .queue = way == Way::both ? 2 : 0});
      }
      if (way != Way::down)
        staging.upload(0, {memory.get()}, Strided::contiguous(host.get(), bytes));
      if (way != Way::up) staging.deliver();
    });
  };
}

}  // namespace outboard::tuning
