#include "array/function.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <ranges>
#include <utility>

#include "analysis/effects.hpp"
#include "array/arguments.hpp"
#include "array/control.hpp"
#include "array/facts.hpp"
#include "array/selections.hpp"
#include "array/signature.hpp"
#include "array/trace.hpp"
#include "array/variant.hpp"
#include "ir/build.hpp"
#include "ir/renaming.hpp"
#include "placement/choice.hpp"
#include "program/state.hpp"
#include "runtime/gpu/accelerator.hpp"
#include "support/error.hpp"
#include "support/lock.hpp"
#include "support/text.hpp"

namespace outboard::array {

using ir::Expr;
using ir::Symbol;

namespace {

thread_local std::vector<ResultSite>* sites_in_trace = nullptr;

void describe_array(const Value& value, Output& output, ir::Result& result) {
  std::vector<Expr> place;
  for (const Home& home : std::views::reverse(value.homes)) {
    Storage& storage = *home.storage;
    const Symbol& buffer = storage.buffer.symbol;
    Trace::current().use(home.storage);
    storage.is_given = true;
    if (storage.is_allocated) {
      const auto known = std::ranges::find(result.buffers, buffer);
      output.homes.emplace_back(static_cast<std::size_t>(known - result.buffers.begin()));
      if (known == result.buffers.end()) result.buffers.push_back(buffer);
    } else {
      output.homes.emplace_back(buffer);
    }
    const auto [offset, steps] = addressing(home, value.shape.size());
    std::vector<Expr> mine{std::ssize(output.homes) - 1, offset};
    mine.insert(mine.end(), steps.begin(), steps.end());
    for (std::size_t i = 0; i < place.size(); ++i)
      mine[i] = select(home.condition, mine[i], place[i]);
    place = std::move(mine);
  }
  result.values.insert(result.values.end(), place.begin(), place.end());
  result.values.insert(result.values.end(), value.shape.begin(), value.shape.end());
}

/// Only what the dependence test can use.
bool is_about_indices(const Expr& condition) {
  bool plain = true;
  for_each_node(condition, [&](const Expr& node) {
    plain &= node.type() == ir::Type::i64 || node == condition;
  });
  return plain;
}

std::vector<compile::UsualValues> usual_values_of(const std::vector<Array>& arguments,
                                                  const JitOptions& options) {
  std::vector<compile::UsualValues> usual;
  for (const auto& [name, values] : options.specialize) {
    const auto named = std::ranges::find_if(arguments, [&, &name = name](const Array& argument) {
      const auto& number = argument.value()->number;
      return number && !number->imaginary && number->real.as<ir::Var>()->symbol.name() == name;
    });
    if (named == arguments.end()) {
      fail(Error::Kind::value, {}, "specialize: no argument {} is a real number or a boolean.",
           in_quotes(name));
    }
    usual.push_back(
        program::usual_values(named->value()->number->real.as<ir::Var>()->symbol, values));
  }
  return usual;
}

void name_as_the_user_did(program::Subject& subject, const Trace& trace) {
  ir::Renaming renaming;
  subject.lines = trace.origins();
  for (const auto& [symbol, name] : trace.labels) {
    const Symbol& named = renaming.emplace(symbol, Symbol(name, symbol.type())).first->second;
    subject.named.insert(named);
    subject.lines.emplace(named, trace.origin_of(symbol));
  }
  if (!renaming.empty()) subject.program.body = rename(subject.program.body, renaming);
}

}  // namespace

void label(const Array& array, const std::string& name) {
  const std::vector<Home>& homes = array.value()->homes;
  if (is_tracing() && homes.size() == 1 && homes[0].storage->is_allocated)
    Trace::current().labels.try_emplace(homes[0].storage->buffer.symbol, name);
}

void Function::Variant::trace(std::span<const Argument> arguments, const Function::Body& body,
                              const JitOptions& options) {
  Trace trace(true);
  const Trace::Activation activation(&trace);
  const std::unique_ptr<std::vector<ResultSite>, std::function<void(std::vector<ResultSite>*)>>
      restore(&sites,
              [before = std::exchange(sites_in_trace, &sites)](auto*) { sites_in_trace = before; });
  sites.clear();
  owners.clear();
  declared.clear();
  subject = {};
  ir::Program& program = subject.program;
  trace.emit(ir::Alloc{{trace.finished, {}}});
  trace.emit(ir::Store{trace.finished, {}, ir::boolean(false)});
  std::vector<Array> arrays = declare(arguments, kinds, sharing, options.names);
  subject.usual = usual_values_of(arrays, options);
  std::vector<std::optional<Symbol>> buffers;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const auto& homes = arrays[i].value()->homes;
    declared.push_back(parameter_for(*arrays[i].value()));
    buffers.push_back(homes.empty() ? std::nullopt
                                    : std::optional(homes[0].storage->buffer.symbol));
    if (homes.empty() || sharing[i].first != i) continue;
    program.buffers.push_back(homes[0].storage->buffer);
    owners.emplace_back(i);
  }
  try {
    body(std::move(arrays));
  } catch (const PathEnded&) {  // NOLINT(bugprone-empty-catch): the program raises when it runs
  }
  for (const Trace::Use& use : trace.uses()) {
    program.buffers.push_back(use.buffer);
    owners.emplace_back(use.storage.lock());
  }
  program.scalars = trace.guards.parameters();
  conditions = trace.guards.conditions();
  guards.emplace(program.scalars, conditions);

  const ir::Substitution same = trace.guards.redundant();
  const auto reduced = [&](const Expr& e) { return substitute(e, same); };
  program.body = substitute(trace.body(), same);
  for (ir::Buffer& buffer : program.buffers) buffer = map_expressions(buffer, reduced);
  for (const Expr& condition : conditions) {
    if (is_about_indices(condition) && reduced(condition).as<ir::Op>() != nullptr)
      program.assumptions.push_back(reduced(condition));
  }
  std::vector<Listing> listings;
  for (const Trace::Selected& selected : trace.selected) {
    const auto* count = selected.places[0]->shape[0].as<ir::Var>();
    if (count == nullptr) continue;
    Listing& listing = listings.emplace_back(Listing{count->symbol, {}});
    for (const auto& list : selected.places)
      listing.lists.push_back(list->homes[0].storage->buffer.symbol);
  }
  program = without_listings(std::move(program), listings);
  name_as_the_user_did(subject, trace);
  callbacks = trace.callbacks;
  written_buffers = analysis::effects(program.body).written();
  written.clear();
  for (const auto& buffer : buffers) written.push_back(buffer && written_buffers.contains(*buffer));
}

bool Function::Variant::fits(std::span<const Argument> arguments,
                             std::span<const Kind> given) const {
  if (!std::ranges::equal(kinds, given)) return false;
  if (shares ? sharing_for(arguments, kinds, written) != sharing
             : !are_apart(arguments, kinds, written))
    return false;
  thread_local ir::Arguments values;
  values.scalars.clear();
  values.buffers.clear();
  bind_arguments(arguments, kinds, sharing, values);
  return (*guards)(values.scalars);
}

Placement Function::Variant::placement_for(std::span<const Argument> arguments) const {
  if (named) return named;
  Placement placement;
  for (const Argument& argument : arguments) {
    if (argument.storage != nullptr) placement = joined(placement, argument.storage->placement);
  }
  for (const auto& owner : owners) {
    if (const auto* held = std::get_if<1>(&owner))
      placement = joined(placement, (*held)->placement);
  }
  return placement;
}

bool Function::Variant::is_automatic(Placement placement) const {
  return !placement && placement::is_automatic(device);
}

runtime::Accelerator* Function::Variant::accelerator_for(Placement placement) const {
  return placement ? *placement : runtime::select_device(device, {});
}

Argument::Form form_of(const Array& array) {
  if (!is_scalar(array)) return Argument::Form::array;
  return is_weak(array) ? Argument::Form::weak_number : Argument::Form::number;
}

void give(std::int64_t site, const std::vector<Array>& values) {
  Trace& trace = Trace::current();
  ir::Result result{std::ssize(*sites_in_trace), {}, {}};
  ResultSite described{site, {}};
  for (const Array& array : values) {
    trace.require_valid(*array.value());
    Output& output = described.outputs.emplace_back(
        Output{form_of(array), array.dtype(), shape_of(array).size(), array.value()->writable});
    if (!is_scalar(array)) {
      describe_array(*array.value(), output, result);
      continue;
    }
    const Number number = number_of(array);
    result.values.push_back(number.real);
    if (number.imaginary) result.values.push_back(*number.imaginary);
  }
  sites_in_trace->push_back(std::move(described));
  trace.emit(result);
  trace.emit(ir::Store{trace.finished, {}, ir::boolean(true)});
}

struct Function::Data {
  JitOptions options;
  detail::StatePointer state;
  std::list<Variant> variants;  ///< Added to under `lock_tables`.
  std::atomic<const Variant*> latest = nullptr;
};

Function::Function(JitOptions options, detail::StatePointer state)
    : data_(std::make_unique<Data>()) {
  data_->options = std::move(options);
  data_->state = std::move(state);
}

const JitOptions& Function::options() const { return data_->options; }

Function::~Function() = default;

const Function::Variant* Function::find(std::span<const Argument> arguments) const {
  thread_local std::vector<Kind> kinds;
  kinds.clear();
  for (const Argument& argument : arguments) kinds.emplace_back(argument);
  const Variant* variant = data_->latest;
  while (variant != nullptr && !variant->fits(arguments, kinds)) variant = variant->earlier;
  return variant;
}

void Function::trace(Variant& variant, std::span<const Argument> arguments,
                     const Body& body) const {
  for (const Argument& argument : arguments) {
    variant.sharing.push_back({variant.kinds.size()});
    variant.kinds.emplace_back(argument);
  }
  // Only a trace tells which arguments are written, and so which overlaps matter.
  while (true) {
    variant.trace(arguments, body, data_->options);
    auto needed = sharing_for(arguments, variant.kinds, variant.written);
    if (needed == variant.sharing) break;
    variant.sharing = std::move(needed);
    variant.shares = true;
  }
  if (data_->options.fastmath) variant.subject.program.arithmetic = ir::Arithmetic::real;
}

detail::StatePointer Function::state_for(std::span<const Argument> arguments, const Body& body,
                                         const std::string& name,
                                         const std::function<Provenance()>& provenance) const {
  Variant variant;
  trace(variant, arguments, body);
  const program::Example example = variant.example_of(arguments);
  return program::first_state(
      {name, variant.subject, example, data_->options.device,
       signature_of(variant, arguments, data_->options, provenance ? provenance() : Provenance())});
}

const Function::Variant& Function::add(std::span<const Argument> arguments, const Body& body) {
  std::list<Variant> made(1);
  Variant& variant = made.front();
  const program::Schedule schedule = data_->state ? data_->state->schedule() : program::Schedule();
  variant.device = schedule.device_for(data_->options.device);
  // Where the CPU only stands in for "auto", the call still follows its arguments.
  if (variant.device != "cpu" || schedule.device == "cpu" || data_->options.device == "cpu")
    variant.named = placement_named(variant.device);
  trace(variant, arguments, body);
  variant.follow(schedule);
  ir::Arguments values;
  bind_arguments(arguments, variant.kinds, variant.sharing, values);
  const Build& build = variant.build_for(arguments, values.scalars);
  // Where there is a choice, the call compiles for the device that it chooses.
  const Placement put = variant.placement_for(arguments);
  if (auto* accelerator = variant.accelerator_for(put)) {
    build.kernel(*accelerator);
  } else if (!variant.is_automatic(put) || !placement::has_a_choice()) {
    build.kernel();
  }
  const auto lock = lock_tables();
  variant.earlier = data_->latest;
  data_->variants.splice(data_->variants.end(), made);
  data_->latest = &variant;
  return variant;
}

const ir::Program& program_of(const Function::Variant& variant) { return variant.subject.program; }

}  // namespace outboard::array
