#include "array/deferral.hpp"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "array/execute.hpp"
#include "array/generalize.hpp"
#include "array/trace.hpp"
#include "compile/cpu_pipeline.hpp"
#include "device/cpu/memory.hpp"
#include "device/select.hpp"
#include "ir/build.hpp"

namespace outboard::array {
namespace {

using ir::Expr;
using ir::Symbol;

/// A loop's operations recur. Past this many, a kernel ends where its first one comes again, so
/// that the next is the same kernel.
constexpr int enough_operations = 24;
constexpr int most_operations = 64;
/// Of arrays that only the waiting statements keep alive.
constexpr std::int64_t most_retained_bytes = 64 << 20;

struct Queue {
  std::recursive_mutex mutex;
  Trace trace{false};
  int operations = 0;
  std::string first_operation;
};

/// Never destroyed, since arrays may outlive static destructors.
Queue& queue() {
  static Queue* const one = [] {
    pthread_atfork([] { queue().mutex.lock(); }, [] { queue().mutex.unlock(); },
                   [] { std::construct_at(&queue().mutex); });
    return new Queue;
  }();
  return *one;
}

/// Freeing memory that was lent may need its owner's lock, such as Python's, so it waits for ours.
thread_local std::vector<std::shared_ptr<void>> released;

class Turn {
 public:
  Turn() { queue().mutex.lock(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    queue().mutex.unlock();
    const auto now = std::exchange(released, {});
  }

 private:
  Trace::Activation activation_{&queue().trace};
};

/// The first byte of a buffer with constant sizes, and the one after its last, from element 0.
std::pair<std::int64_t, std::int64_t> extent_of(const ir::Buffer& buffer) {
  const std::vector<Expr> steps = strides(buffer);
  const std::int64_t bytes = info(buffer.symbol.type()).bytes;
  std::pair<std::int64_t, std::int64_t> extent{0, bytes};
  for (std::size_t axis = 0; axis < steps.size(); ++axis) {
    const std::int64_t size = buffer.shape[axis].as_integer().value();
    if (size == 0) return {0, 0};
    const std::int64_t reach = (size - 1) * steps[axis].as_integer().value() * bytes;
    (reach < 0 ? extent.first : extent.second) += reach;
  }
  return extent;
}

ir::SymbolSet buffers_used(const ir::Body& body) {
  ir::SymbolSet used;
  for_each_stmt(body, [&](const ir::Stmt& stmt) {
    for (const Symbol& buffer : buffers_named_by(stmt)) used.insert(buffer);
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (const auto* read = node.as<ir::Load>()) used.insert(read->buffer);
    });
  });
  return used;
}

/// Runs the waiting statements. Within an operation, its variables and storages stay usable.
void run_waiting(bool within_operation) {
  Trace& trace = queue().trace;
  ir::Program program;
  ir::Arguments arguments;
  const ir::SymbolSet used = buffers_used(trace.body());
  std::vector<std::pair<std::shared_ptr<Storage>, std::shared_ptr<void>>> alive;
  ir::SymbolSet parameters;
  for (const auto& [buffer, reference, held] : trace.uses()) {
    std::shared_ptr<void> memory = released.emplace_back(held);
    if (const auto storage = reference.lock()) {
      if (!memory) memory = allocate_elements(extent_of(buffer).second);
      released.push_back(alive.emplace_back(storage, memory).first);
    }
    if (memory) parameters.insert(buffer.symbol);
    if (!memory || !used.contains(buffer.symbol)) continue;
    program.buffers.push_back(buffer);
    arguments.buffers.push_back(memory.get());
  }
  std::vector<Symbol> variables;
  for (const ir::Stmt& stmt : trace.body()) {
    const auto* alloc = stmt.as<ir::Alloc>();
    if (alloc == nullptr || !parameters.contains(alloc->buffer.symbol))
      program.body.push_back(stmt);
    if (within_operation && stmt.as<ir::Let>() != nullptr)
      variables.push_back(stmt.as<ir::Let>()->var);
  }
  if (!variables.empty())
    program.body.emplace_back(ir::Result{0, {}, {variables.begin(), variables.end()}});

  std::optional<runtime::Kernel> kernel;
  if (!program.body.empty()) {
    select_device({}, {});
    generalize(program, arguments);
    kernel = compile::compile_for_cpu(program, {.paces_time_loops = false});
  }
  // Up to here a failure loses nothing, and the statements can be run later.
  trace.clear();
  queue().operations = 0;
  for (const auto& [storage, memory] : alive) {
    storage->memory = memory;
    if (within_operation) trace.use(storage);
  }
  if (!kernel) return;
  execute(*kernel, arguments,
          [&](auto /*site*/, auto /*memory*/, std::span<const ir::Value> values) {
            for (std::size_t i = 0; i < values.size(); ++i)
              trace.emit(ir::Let{variables[i], constant(values[i])});
          });
}

std::int64_t retained_bytes(const Trace& trace) {
  std::int64_t bytes = 0;
  for (const auto& [buffer, storage, memory] : trace.uses()) {
    if (memory && storage.expired()) bytes += extent_of(buffer).second;
  }
  return bytes;
}

}  // namespace

void defer(std::string_view name, const std::function<void()>& action) {
  const Turn turn;
  auto& [mutex, trace, operations, first_operation] = queue();
  if (operations >= (name == first_operation ? enough_operations : most_operations) ||
      retained_bytes(trace) > most_retained_bytes) {
    run_waiting(false);
  }
  const auto finish = [&, before = trace.body().size(), &trace = trace] {
    // Variables that an operation carried over a run are of no use after it.
    const auto is_let = [](const ir::Stmt& stmt) { return stmt.as<ir::Let>() != nullptr; };
    if (std::ranges::all_of(trace.body(), is_let)) {
      for (const Trace::Use& use : trace.uses()) released.push_back(use.memory);
      trace.clear();
    } else if (trace.is_urgent) {
      run_waiting(false);
    } else if (trace.body().size() != before && queue().operations++ == 0) {
      queue().first_operation = name;
    }
  };
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::environment) finish();
    throw;
  }
  finish();
}

Expr evaluate_now(const Expr& expr) {
  Trace& trace = queue().trace;
  const Expr variable = trace.let(expr);
  run_waiting(true);
  for (const ir::Stmt& stmt : trace.body()) {
    if (Expr(stmt.as<ir::Let>()->var) == variable) return stmt.as<ir::Let>()->value;
  }
  return variable;
}

void keep_apart(ir::Map& map, const Storage& target) {
  if (target.exposure.expired()) return;
  const auto overlaps = [&](const Trace::Use& use) {
    if (!use.memory || use.buffer.symbol == target.buffer.symbol) return false;
    const auto distance =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(use.memory.get()) -
                                  reinterpret_cast<std::uintptr_t>(target.memory.get()));
    const auto [first, end] = extent_of(target.buffer);
    const auto [other_first, other_end] = extent_of(use.buffer);
    return distance + other_first < end && first < distance + other_end;
  };
  Trace& trace = queue().trace;
  if (std::ranges::none_of(trace.uses(), overlaps)) return;
  Shape shape;
  Place place;
  for (const ir::Range& range : map.ranges) {
    shape.push_back(range.end);
    place.emplace_back(range.var);
  }
  ir::Map staging{map.ranges, {}};
  std::vector<std::shared_ptr<Storage>> stages;
  const auto stage = [&](Expr& value) {
    if (!value.node().reads_memory) return;
    const ir::Buffer buffer{Symbol("staged", value.type()), shape};
    trace.emit(ir::Alloc{buffer});
    trace.use(stages.emplace_back(std::make_shared<Storage>(buffer)));
    staging.stores.push_back(
        {buffer.symbol, place, std::exchange(value, load(buffer.symbol, place))});
  };
  for (ir::Store& store : map.stores) {
    std::ranges::for_each(store.indices, stage);
    stage(store.value);
  }
  if (!stages.empty()) trace.emit(staging);
  run_waiting(true);
}

void bring_up_to_date(const Storage& storage) {
  const Turn turn;
  Trace& trace = queue().trace;
  if (trace.uses(storage)) run_waiting(!trace.operation.empty());
}

std::shared_ptr<void> expose(Storage& storage) {
  const Turn turn;
  bring_up_to_date(storage);
  std::shared_ptr<void> token = storage.exposure.lock();
  if (!token) storage.exposure = token = std::make_shared<std::shared_ptr<void>>(storage.memory);
  return {token, storage.memory.get()};
}

}  // namespace outboard::array
