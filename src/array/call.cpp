#include <algorithm>
#include <complex>
#include <functional>
#include <numeric>
#include <utility>

#include "array/deferral.hpp"
#include "array/device_arguments.hpp"
#include "array/execute.hpp"
#include "array/variant.hpp"
#include "ir/callbacks.hpp"
#include "placement/automatic_run.hpp"
#include "program/stopwatch.hpp"
#include "support/always.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

// One call of a compiled function.

namespace outboard::array {
namespace {

using Poll = std::function<void()>;
using Residences = std::span<const std::shared_ptr<runtime::Residence>>;

class Call {
 public:
  Call(const Function::Variant& variant, std::span<const Argument> arguments, const Poll& poll,
       bool results_come_home)
      : variant_(variant),
        arguments_(arguments),
        poll_(poll),
        results_come_home_(results_come_home) {
    values_.scalars.reserve(variant.subject.program.scalars.size());
    values_.buffers.reserve(variant.owners.size());
    bind_arguments(arguments, variant.kinds, variant.sharing, values_);
    for (std::size_t i = values_.buffers.size(); i < variant.owners.size(); ++i) {
      const Storage& held = *std::get<1>(variant.owners[i]);
      require_apart(held);
      values_.buffers.push_back(held.memory.get());
    }
    build_ = &variant.build_for(arguments, values_.scalars);
    if (variant.stopwatch) example_ = variant.example_of(arguments);
    note_writes();
  }

  Results run() {
    results_.placement = variant_.placement_for(arguments_);
    if (variant_.is_automatic(results_.placement)) {
      run_automatically();
    } else {
      runtime::Accelerator* const accelerator = variant_.accelerator_for(results_.placement);
      if (accelerator != nullptr || results_.placement)
        log_placement("jit", largest_shape(), device_name(accelerator));
      accelerator != nullptr ? run_on(*accelerator) : run_on_cpu(build_->kernel());
    }
    if (!results_come_home_) return std::move(results_);
    fetch_results();
    for (Returned& result : results_.values) {
      if (result.held) result.elements.first = {expose(*result.held), result.elements.first.get()};
    }
    return std::move(results_);
  }

 private:
  [[nodiscard]] bool writes(const Storage& held) const {
    return variant_.written_buffers.contains(held.buffer.symbol);
  }

  /// What was found in those arrays may no longer hold.
  void note_writes() const {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (variant_.written[i] && arguments_[i].storage != nullptr) ++arguments_[i].storage->version;
    }
    for (const auto& owner : variant_.owners) {
      if (const auto* held = std::get_if<1>(&owner); held != nullptr && writes(**held))
        ++(*held)->version;
    }
  }

  [[nodiscard]] decltype(ir::Host::exchange) callbacks() const {
    if (variant_.callbacks.empty()) return {};
    return [this](std::int64_t site, ir::ExchangePhase /*whole*/, std::span<void* const> slices,
                  std::int64_t /*count*/) {
      // The CPU cannot start again without repeating the callback's effects.
      if (automatic_ != nullptr) automatic_->blame_the_caller();
      // The callback may survey an array that the run goes on to write.
      then_always([&] { variant_.callbacks.at(ir::callback_site(site))->answer(slices); },
                  [&] { note_writes(); });
    };
  }

  void require_apart(const Storage& held) const {
    const Strided all = whole(held);
    const Argument itself{
        .dtype = all.dtype, .data = held.memory.get(), .shape = all.shape, .strides = all.strides};
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (!(variant_.written[i] || writes(held)) || !overlap(itself, arguments_[i])) continue;
      fail(Error::Kind::unsupported, {},
           "argument {} shares memory with an array that the function holds, and one is written.\n"
           "Pass both as arguments.",
           i + 1);
    }
  }

  [[nodiscard]] std::span<const std::int64_t> largest_shape() const {
    const auto size = [](const Argument& argument) {
      return std::accumulate(argument.shape.begin(), argument.shape.end(), std::int64_t{1},
                             std::multiplies());
    };
    if (arguments_.empty()) return {};
    return std::ranges::max_element(arguments_, {}, size)->shape;
  }

  /// Of one of the program's buffers. It is null for memory that is only lent.
  [[nodiscard]] const Storage* storage_of(std::size_t buffer) const {
    const auto& owner = variant_.owners[buffer];
    return owner.index() == 0 ? arguments_[std::get<0>(owner)].storage : std::get<1>(owner).get();
  }

  [[nodiscard]] bool is_all_on_host() const {
    for (std::size_t i = 0; i < variant_.owners.size(); ++i) {
      const Storage* const storage = storage_of(i);
      const auto residence = storage != nullptr ? existing_residence(*storage) : nullptr;
      if (residence && !residence->is_on_host()) return false;
    }
    return true;
  }

  [[nodiscard]] placement::ProgramCall describe(
      std::vector<std::shared_ptr<runtime::Residence>>& residences) const {
    const std::span shape = largest_shape();
    placement::ProgramCall call{"jit", {shape.begin(), shape.end()}, values_.scalars};
    call.results_are_wanted = results_come_home_;
    const DeviceArguments layout(arguments_, variant_.sharing);
    for (std::size_t i = 0; i < variant_.owners.size(); ++i) {
      const Storage* const storage = storage_of(i);
      if (storage == nullptr || !storage->exposure.expired()) {
        const auto* argument = std::get_if<std::size_t>(&variant_.owners[i]);
        const runtime::Extent extent =
            argument != nullptr ? layout.extent(*argument) : bounds_of(storage->buffer);
        call.parameters.push_back({.bytes = extent.bytes(), .is_shared = true});
      } else {
        // All of an array moves for the sake of a view.
        call.parameters.push_back({bounds_of(storage->buffer).bytes(),
                                   residences.emplace_back(existing_residence(*storage)).get()});
      }
    }
    return call;
  }

  void run_automatically() {
    if (is_all_on_host() &&
        (!placement::has_a_choice() || placement::stays_on_cpu(*build_->work(), values_.scalars)))
      return run_on_cpu(build_->kernel());
    std::vector<std::shared_ptr<runtime::Residence>> residences;
    placement::AutomaticRun automatic(build_->work(), describe(residences));
    automatic_ = &automatic;
    if (automatic.accelerator() != nullptr && finishes_on_device(automatic)) return;
    results_ = {};
    const runtime::Kernel& kernel = build_->kernel();
    automatic.on_cpu([&] { run_on_cpu(kernel); });
  }

  bool finishes_on_device(placement::AutomaticRun& automatic) {
    const DeviceArguments placed = place();
    const runtime::GpuKernel* kernel = nullptr;
    if (!automatic.prepare([&] { kernel = &kernel_for(*automatic.accelerator(), placed); }))
      return false;
    bool is_abandoned = false;
    const auto run = [&] {
      execute_on_device(*kernel, placed);
      placed.fetch();
      if (results_come_home_) fetch_results();
    };
    then_always([&] { is_abandoned = !automatic.on_device(placed.buffers(), run); },
                [&] {
                  if (!is_abandoned) placed.give_back();
                });
    return !is_abandoned;
  }

  /// The caller of a function that gives and then raises has the exception among the results.
  template <class Run>
  void up_to_its_results(const Run& run) const {
    try {
      run();
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::raised || results_.site < 0) throw;
    }
  }

  template <class Run>
  void with_exchanges(const program::Route& route, const Run& run) const {
    const auto whole = [&](const program::Stopwatch::Exchanges& exchanges) {
      up_to_its_results([&] { run(exchanges); });
    };
    if (!variant_.stopwatch) return whole(callbacks());
    variant_.stopwatch->time({variant_.subject, example_, route}, callbacks(), whole);
  }

  void run_on_cpu(const runtime::Kernel& kernel) {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (const Storage* storage = arguments_[i].storage)
        bring_to_host(*storage, variant_.written[i]);
    }
    for (const auto& owner : variant_.owners) {
      if (const auto* held = std::get_if<1>(&owner)) bring_to_host(**held, writes(**held));
    }
    const auto hand_over = [this](std::int64_t site, auto memory, auto given) {
      receive(site, memory, {}, given);
    };
    with_exchanges(
        {}, [&](const auto& exchanges) { execute(kernel, values_, hand_over, poll_, exchanges); });
  }

  void run_on(runtime::Accelerator& accelerator) {
    const DeviceArguments placed = place();
    const runtime::GpuKernel& kernel = kernel_for(accelerator, placed);
    then_always([&] { execute_on_device(kernel, placed); }, [&] { placed.give_back(); });
  }

  [[nodiscard]] DeviceArguments place() const {
    DeviceArguments placed(arguments_, variant_.sharing);
    for (std::size_t i = 0; i < variant_.owners.size(); ++i) {
      if (const auto* argument = std::get_if<std::size_t>(&variant_.owners[i])) {
        placed.add(*argument, values_.buffers[i], variant_.written[*argument]);
      } else {
        placed.add(*std::get<1>(variant_.owners[i]));
      }
    }
    return placed;
  }

  const runtime::GpuKernel& kernel_for(runtime::Accelerator& accelerator,
                                       const DeviceArguments& placed) {
    kept_ = build_->kernel(accelerator).evicted(placed.buffers());
    return build_->kernel(accelerator, kept_);
  }

  void execute_on_device(const runtime::GpuKernel& kernel, const DeviceArguments& placed) {
    const auto hand_over = [this](std::int64_t site, Residences buffers, auto given) {
      std::vector<std::shared_ptr<std::byte>> homes;
      for (const auto& residence : buffers) homes.push_back(residence->on_host(true));
      receive(site, homes, buffers, given);
      store_shared(homes, buffers);
    };
    with_exchanges(
        {.accelerator = &kernel.accelerator(), .kept = kept_}, [&](const auto& exchanges) {
          execute(kernel, {values_.scalars, placed.buffers()}, hand_over, poll_, exchanges);
        });
  }

  void fetch_results() const {
    for (const Returned& result : results_.values) {
      if (result.residence) result.residence->on_host();
      if (result.held) bring_to_host(*result.held, false);
    }
  }

  void receive(std::int64_t number, std::span<const std::shared_ptr<std::byte>> memory,
               Residences residences, std::span<const ir::Value> given) {
    const ResultSite& site = variant_.sites[number];
    results_.site = site.number;
    results_.values.clear();
    results_.values.reserve(site.outputs.size());
    for (const Output& output : site.outputs)
      results_.values.push_back(returned(output, given, memory, residences));
  }

  /// Makes results that are views of one allocation views of one storage, which can stay where it
  /// is.
  void store_shared(std::span<const std::shared_ptr<std::byte>> memory, Residences residences) {
    for (std::size_t i = 0; i < residences.size(); ++i) {
      if (std::ranges::count(results_.values, residences[i], &Returned::residence) < 2) continue;
      std::shared_ptr<Storage> storage;
      for (Returned& result : results_.values) {
        if (result.residence != residences[i]) continue;
        if (!storage) {
          const ir::Type type = type_of(result.elements.dtype);
          storage = std::make_shared<Storage>(
              ir::Buffer{ir::Symbol("a", type), {residences[i]->extent().end / info(type).bytes}});
          storage->memory = memory[i];
          storage->residence = residences[i];
          storage->placement = results_.placement;
        }
        result.held = storage;
        result.residence = nullptr;
      }
    }
  }

  /// Takes what it needs from the front of `given`.
  Returned returned(const Output& output, std::span<const ir::Value>& given,
                    std::span<const std::shared_ptr<std::byte>> memory,
                    Residences residences) const {
    const auto next = [&] { return std::exchange(given, given.subspan(1)).front(); };
    Returned result{output.form, {.dtype = output.dtype, .writable = output.writable}};
    if (output.form != Argument::Form::array) {
      result.elements.first = std::make_shared<std::complex<double>>();
      for (int part = 0; part < (is_complex(output.dtype) ? 2 : 1); ++part)
        write_part(next(), result.elements.first.get(), part);
      return result;
    }
    const auto& home = output.homes[next().integer];
    std::shared_ptr<void> base;
    if (const auto* position = std::get_if<std::size_t>(&home)) {
      base = memory[*position];
      if (!residences.empty()) result.residence = residences[*position];
    } else {
      const std::vector<ir::Buffer>& buffers = variant_.subject.program.buffers;
      const auto buffer =
          std::ranges::find(buffers, std::get<ir::Symbol>(home), &ir::Buffer::symbol) -
          buffers.begin();
      if (const auto* argument = std::get_if<std::size_t>(&variant_.owners[buffer])) {
        result.argument = *argument;
      } else {
        result.held = std::get<1>(variant_.owners[buffer]);
      }
      base = {std::shared_ptr<void>(), values_.buffers[buffer]};
    }
    const std::int64_t unit = info(type_of(output.dtype)).bytes;
    result.elements.first = {base, static_cast<std::byte*>(base.get()) + next().integer * unit};
    result.elements.strides.resize(output.axes);
    result.elements.shape.resize(output.axes);
    for (std::int64_t& stride : result.elements.strides) stride = next().integer * unit;
    for (std::int64_t& size : result.elements.shape) size = next().integer;
    return result;
  }

  const Function::Variant& variant_;
  std::span<const Argument> arguments_;
  const Poll& poll_;
  bool results_come_home_;
  ir::Arguments values_;
  const Build* build_ = nullptr;
  std::vector<std::size_t> kept_;
  program::Example example_;  ///< Only if the call is timed.
  placement::AutomaticRun* automatic_ = nullptr;
  Results results_;
};

}  // namespace

Results run(const Function::Variant& variant, std::span<const Argument> arguments, const Poll& poll,
            bool results_come_home) {
  return Call(variant, arguments, poll, results_come_home).run();
}

}  // namespace outboard::array
