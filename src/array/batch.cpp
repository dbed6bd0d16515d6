#include "array/batch.hpp"

#include <algorithm>
#include <utility>

#include "array/execute.hpp"
#include "array/generalize.hpp"
#include "compile/cpu_pipeline.hpp"
#include "compile/gpu_pipeline.hpp"
#include "device/cpu/pool.hpp"
#include "ir/symbols.hpp"
#include "placement/setting.hpp"
#include "runtime/gpu/accelerator.hpp"
#include "runtime/gpu/residence.hpp"
#include "support/always.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace outboard::array {
namespace {

using runtime::Residence;

/// Of the buffers that must be in memory for those symbols' sake.
std::int64_t bytes_needed(const Trace& trace, const ir::SymbolSet& used) {
  std::int64_t bytes = 0;
  for (const Trace::Use& use : trace.uses()) {
    if (used.contains(use.buffer.symbol) && (use.memory || !use.storage.expired()))
      bytes += bounds_of(use.buffer).bytes();
  }
  return bytes;
}

/// Whether it is the device's, and not a failed check of the program's own.
bool is_failure_of_device(const Error& error) {
  return error.kind() == Error::Kind::memory || error.kind() == Error::Kind::environment;
}

runtime::Kernel compiled_for_cpu(const ir::Program& program) {
  return compile::compile_for_cpu(program, {.paces_time_loops = false});
}

/// Whether operations that are left to "auto" could go anywhere but to the CPU.
bool may_leave_the_cpu(const Trace& trace) {
  // Analysing a program of such arrays would take longer than running it.
  constexpr std::int64_t slight_bytes = 32 << 10;
  if (!placement::is_automatic({})) return false;
  std::int64_t bytes = 0;
  for (const Trace::Use& use : trace.uses()) {
    const std::shared_ptr<Storage> storage = use.storage.lock();
    const std::shared_ptr<Residence>& residence = storage ? storage->residence : use.residence;
    if (residence && !residence->is_on_host()) return true;
    if (placement::has_a_choice()) bytes = std::max(bytes, bounds_of(use.buffer).bytes());
  }
  return bytes > slight_bytes || placement::is_logged();
}

}  // namespace

bool Batch::Operand::is_exposed() const {
  // Of one that is gone, it is no longer known.
  return storage ? !storage->exposure.expired() : !is_new && !residence;
}

std::vector<std::int64_t> Batch::Step::sizes() const {
  const auto size = [](const Operand* operand) { return bounds_of(operand->buffer).bytes(); };
  if (operands.empty()) return {};
  return sizes_of(std::ranges::max(operands, {}, size)->buffer);
}

Batch::Batch(Trace& trace, std::span<const Waiting> operations, bool within_operation,
             const Storage* wanted)
    : trace_(trace), within_operation_(within_operation), wanted_(wanted) {
  divide(operations);
  find_operands();
  if (within_operation && !steps_.empty()) {
    ir::Body& body = steps_.back().program.body;
    for (const ir::Stmt& stmt : body) {
      if (const auto* let = stmt.as<ir::Let>()) variables_.push_back(let->var);
    }
    if (!variables_.empty())
      body.emplace_back(ir::Result{0, {}, {variables_.begin(), variables_.end()}});
  }
  for (Step& step : steps_) prepare(step);
  std::erase_if(steps_, [](const Step& step) { return step.program.body.empty(); });
}

void Batch::divide(std::span<const Waiting> operations) {
  const bool may_choose = may_leave_the_cpu(trace_);
  std::size_t begin = 0;
  for (const auto& [end, placement] : operations) {
    if (end == begin) continue;
    const std::span statements = std::span(trace_.body()).subspan(begin, end - begin);
    begin = end;
    const ir::Body body(statements.begin(), statements.end());
    runtime::Accelerator* const accelerator = accelerator_for(placement);
    ir::SymbolSet used = symbols_in(body);
    const bool is_automatic = may_choose && !placement;
    bool joins = !steps_.empty() && steps_.back().accelerator == accelerator &&
                 steps_.back().is_automatic == is_automatic;
    if (joins && accelerator != nullptr) {
      ir::SymbolSet together = used;
      together.insert(steps_.back().used.begin(), steps_.back().used.end());
      joins = bytes_needed(trace_, together) <= accelerator->capacity();
    }
    if (!joins) steps_.push_back({accelerator, accelerator != nullptr || placement, is_automatic});
    append(steps_.back().program.body, body);
    steps_.back().used.merge(used);
  }
}

void Batch::find_operands() {
  for (const auto& [buffer, reference, memory, residence] : trace_.uses()) {
    Operand operand{buffer, reference.lock(), memory, residence, !memory};
    if (operand.storage) operand.residence = operand.storage->residence;
    const auto allocates = [&](const ir::Stmt& stmt) {
      return stmt.as<ir::Alloc>() != nullptr &&
             stmt.as<ir::Alloc>()->buffer.symbol == operand.buffer.symbol;
    };
    const auto borrows = [&](const Step& step) {
      return step.used.contains(operand.buffer.symbol) &&
             std::ranges::none_of(step.program.body, allocates);
    };
    if (operand.is_new) {
      if (!operand.storage && (steps_.size() == 1 || std::ranges::none_of(steps_, borrows)))
        continue;
      // If an accelerator computes it, these pages are not touched until it comes home.
      operand.memory = cpu::take_shared_block(bounds_of(buffer).end);
      for (Step& step : steps_) std::erase_if(step.program.body, allocates);
    }
    operands_.push_back(std::move(operand));
  }
}

void Batch::prepare(Step& step) {
  if (step.program.body.empty()) return;
  for (Operand& operand : operands_) {
    if (!step.used.contains(operand.buffer.symbol)) continue;
    step.program.buffers.push_back(operand.buffer);
    step.operands.push_back(&operand);
  }
  step.scalars = generalize(step.program);
  if (step.is_automatic) return prepare_automatically(step);
  if (step.accelerator != nullptr) {
    try {
      return compile_for_device(step);
    } catch (const Error& error) {
      note(error);
      step.accelerator = nullptr;
    }
  }
  step.cpu_kernel = compiled_for_cpu(step.program);
}

void Batch::prepare_automatically(Step& step) const {
  placement::ProgramCall call{"arrays", step.sizes(), step.scalars};
  bool is_on_host = true;
  for (const Operand* operand : step.operands) {
    is_on_host &= !operand->residence || operand->residence->is_on_host();
    // Had one that is gone been shared, what uses it would not have been put off.
    const bool is_shared = operand->storage && operand->is_exposed();
    call.parameters.push_back({bounds_of(operand->buffer).bytes(), operand->residence.get(),
                               operand->is_new, is_shared, is_wanted(*operand)});
  }
  const auto work = placement::ProgramWork::of(step.program, false);
  if (!is_on_host || !placement::stays_on_cpu(*work, step.scalars)) {
    step.automatic = std::make_unique<placement::AutomaticRun>(work, call);
    step.accelerator = step.automatic->accelerator();
  }
  if (step.accelerator != nullptr && step.automatic->prepare([&] { compile_for_device(step); }))
    return;
  step.accelerator = nullptr;
  step.cpu_kernel = work->compiled_for_cpu();
}

void Batch::compile_for_device(Step& step) {
  compile::GpuOptions options{.paces_time_loops = false};
  const runtime::GpuKernel kernel =
      compile::compile_for_gpu(step.program, *step.accelerator, options);
  std::vector<std::shared_ptr<Residence>> residences;
  for (const Operand* operand : step.operands) residences.push_back(operand->residence);
  options.kept = kernel.evicted(residences);
  step.gpu_kernel = options.kept.empty()
                        ? kernel
                        : compile::compile_for_gpu(step.program, *step.accelerator, options);
}

bool Batch::is_wanted(const Operand& operand) const {
  return wanted_ != nullptr && operand.storage.get() == wanted_;
}

void Batch::run() {
  trace_.clear();
  for (const Operand& operand : operands_) {
    if (operand.storage) operand.storage->memory = operand.memory;
  }
  const auto run_steps = [&] {
    for (Step& step : steps_) run(step);
  };
  then_always(run_steps, [&] {
    for (const Operand& operand : operands_) {
      if (!operand.storage) continue;
      operand.storage->residence = operand.is_lost ? nullptr : operand.residence;
      if (operand.is_lost) operand.storage->loss = failure_;
      if (within_operation_) trace_.keep(operand.storage);
    }
  });
  if (failure_) throw Error(*failure_);
}

void Batch::run(Step& step) {
  if (std::ranges::any_of(step.operands, &Operand::is_lost)) return give_up(step);
  if (step.is_named && logging(LogTopic::placement))
    log_placement("arrays", step.sizes(), device_name(step.accelerator));
  if (step.gpu_kernel) return run_on_device(step);
  step.automatic ? step.automatic->on_cpu([&] { run_on_cpu(step); }) : run_on_cpu(step);
}

void Batch::run_on_cpu(Step& step) {
  ir::Arguments arguments{step.scalars, {}};
  std::optional<ir::SymbolSet> written;
  try {
    for (const Operand* operand : step.operands) {
      if (operand->residence) operand->residence->on_host();
    }
  } catch (const Error& error) {
    note(error);
    return give_up(step);
  }
  for (Operand* operand : step.operands) {
    arguments.buffers.push_back(operand->memory.get());
    if (!written && (operand->residence || steps_.size() > 1))
      written = buffers_written_in(step.program.body);
    if (!written || !written->contains(operand->buffer.symbol)) continue;
    operand->is_new = false;
    if (operand->residence) operand->residence->prepare_host_write();
  }
  execute(step.cpu_kernel.value(), arguments,
          [&](auto /*site*/, auto /*memory*/, auto values) { receive(values); });
}

void Batch::run_on_device(Step& step) {
  const ir::SymbolSet written = buffers_written_in(step.program.body);
  runtime::GpuArguments arguments{step.scalars, {}};
  std::vector<std::shared_ptr<Residence>> borrowed;
  std::vector<std::pair<std::shared_ptr<Residence>, std::uint64_t>> versions;
  for (Operand* operand : step.operands) {
    if (operand->is_exposed()) {
      borrowed.push_back(borrow("an array", operand->memory.get(), extent_of(operand->buffer)));
    } else if (!operand->residence) {
      operand->residence = residence_over(operand->buffer, operand->memory, operand->is_new);
    }
    const auto& residence = operand->is_exposed() ? borrowed.back() : operand->residence;
    arguments.buffers.push_back(residence);
    if (!operand->is_new) versions.emplace_back(residence, residence->version());
  }
  const auto run = [&] {
    then_always(
        [&] {
          execute(step.gpu_kernel.value(), arguments,
                  [&](auto /*site*/, auto /*memory*/, auto values) { receive(values); });
        },
        [&] {
          for (const auto& residence : borrowed) residence->on_host();
        });
  };
  // A failure to bring home what was asked for is the run's own.
  const auto run_and_fetch = [&] {
    run();
    for (const Operand* operand : step.operands) {
      if (is_wanted(*operand) && operand->residence) operand->residence->on_host();
    }
  };
  try {
    if (!step.automatic) {
      run();
    } else if (!step.automatic->on_device(arguments.buffers, run_and_fetch)) {
      return repeat_on_cpu(step);
    }
  } catch (const Error& error) {
    if (!is_failure_of_device(error)) throw;
    note(error);
    if (step.automatic) return give_up(step);
    const auto is_as_before = [](const auto& one) { return one.first->version() == one.second; };
    return std::ranges::all_of(versions, is_as_before) ? repeat_on_cpu(step) : give_up(step);
  }
  for (Operand* operand : step.operands)
    operand->is_new &= !written.contains(operand->buffer.symbol);
}

void Batch::repeat_on_cpu(Step& step) {
  for (Operand* operand : step.operands) {
    if (operand->is_new) operand->residence = nullptr;
  }
  try {
    step.cpu_kernel = compiled_for_cpu(step.program);
    run_on_cpu(step);
  } catch (const Error& error) {
    if (!is_failure_of_device(error)) throw;
    note(error);
    give_up(step);
  }
}

void Batch::give_up(const Step& step) {
  const ir::SymbolSet written = buffers_written_in(step.program.body);
  // Memory that others can reach is theirs, and an operation that writes it raises at once.
  for (Operand* operand : step.operands) {
    const bool is_shared = operand->storage && operand->is_exposed();
    operand->is_lost |= written.contains(operand->buffer.symbol) && !is_shared;
  }
}

void Batch::note(const Error& failure) {
  if (!failure_) failure_ = std::make_shared<const Error>(failure);
}

void Batch::receive(std::span<const ir::Value> values) {
  // A step that is repeated may have given them already.
  trace_.body().clear();
  for (std::size_t i = 0; i < values.size(); ++i)
    trace_.emit(ir::Let{variables_[i], constant(values[i])});
}

}  // namespace outboard::array
