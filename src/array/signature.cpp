#include "array/signature.hpp"

#include <algorithm>
#include <limits>

#include "array/deferral.hpp"
#include "support/error.hpp"

namespace outboard::array {
namespace {

using program::Parameter;
using Sizes = std::span<const std::int64_t>;

void append_elements(std::string& bytes, const char* first, Sizes shape, Sizes strides, int width) {
  if (shape.empty()) {
    bytes.append(first, width);
    return;
  }
  for (std::int64_t i = 0; i < shape[0]; ++i)
    append_elements(bytes, first + i * strides[0], shape.subspan(1), strides.subspan(1), width);
}

std::string elements_of(const Argument& argument) {
  if (argument.storage != nullptr) bring_to_host(*argument.storage, false);
  std::string bytes;
  append_elements(bytes, static_cast<const char*>(argument.data), argument.shape, argument.strides,
                  bytes_of(argument.dtype));
  return bytes;
}

DType dtype_for(ir::Type type) {
  int number = 0;
  while (type_of(static_cast<DType>(number)) != type) ++number;
  return static_cast<DType>(number);
}

Parameter held_parameter(Storage& held, bool is_written) {
  const Strided all = whole(held);
  const ir::Buffer& buffer = held.buffer;
  return {.path = buffer.symbol.name(),
          .dtype = dtype_for(buffer.symbol.type()),
          .is_array = true,
          .is_passed = false,
          .is_written = is_written,
          .buffer = buffer.symbol,
          .shape = buffer.shape,
          .strides = strides(buffer),
          .example_shape = all.shape,
          .elements = elements_of({.dtype = all.dtype,
                                   .data = held.memory.get(),
                                   .shape = all.shape,
                                   .strides = all.strides,
                                   .storage = &held})};
}

}  // namespace

Parameter parameter_for(const Value& declared) {
  Parameter parameter{.path = {}, .dtype = declared.dtype, .is_array = !declared.number};
  if (const auto& number = declared.number) {
    parameter.parts.push_back(number->real.as<ir::Var>()->symbol);
    if (number->imaginary) parameter.parts.push_back(number->imaginary->as<ir::Var>()->symbol);
    return parameter;
  }
  const Addressing place = addressing(declared.homes[0], declared.shape.size());
  parameter.buffer = declared.homes[0].storage->buffer.symbol;
  parameter.shape = declared.shape;
  parameter.strides = place.strides;
  parameter.offset = place.offset;
  return parameter;
}

program::Signature signature_of(const Function::Variant& variant,
                                std::span<const Argument> arguments, const JitOptions& options,
                                const Provenance& provenance) {
  std::vector<std::pair<std::int64_t, Parameter>> ranked;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    const Provenance::Source source =
        i < provenance.sources.size()
            ? provenance.sources[i]
            : Provenance::Source{i < options.names.size() ? options.names[i]
                                                          : fmt::format("arg{}", i + 1)};
    Parameter parameter = variant.declared[i];
    parameter.path = source.path;
    parameter.is_passed = source.rank >= 0;
    parameter.is_written = variant.written[i];
    parameter.family = argument.family;
    parameter.record_axes = source.record_axes;
    parameter.example_shape.assign(argument.shape.begin(), argument.shape.end());
    if (parameter.is_array && !parameter.is_passed) parameter.elements = elements_of(argument);
    ranked.emplace_back(
        parameter.is_passed ? source.rank : std::numeric_limits<std::int64_t>::max(), parameter);
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<std::int64_t, Parameter>::first);

  program::Signature signature = provenance.rest ? *provenance.rest : program::Signature();
  for (auto& [rank, parameter] : ranked) signature.parameters.push_back(std::move(parameter));
  for (const auto& owner : variant.owners) {
    if (const auto* held = std::get_if<1>(&owner)) {
      signature.parameters.push_back(
          held_parameter(**held, variant.written_buffers.contains((*held)->buffer.symbol)));
    }
  }
  for (const ir::Expr& condition : variant.conditions) signature.guards.push_back({condition});
  // C++ cannot tell whether two functions are the same, so each call gets a name of its own.
  for (std::size_t i = signature.callbacks.size(); i < variant.callbacks.size(); ++i)
    signature.callbacks.push_back({i == 0 ? "host" : fmt::format("host {}", i + 1)});
  for (std::size_t i = 0; i < variant.callbacks.size(); ++i) {
    for (const auto& [number, axes] : variant.callbacks[i]->arguments) {
      signature.callbacks[i].arguments.push_back(
          {number.dtype, number.form == Argument::Form::array, axes});
    }
    for (const auto& number : variant.callbacks[i]->results)
      signature.callbacks[i].results.push_back(number.dtype);
  }
  const auto described = std::exchange(signature.returns, {});
  for (const ResultSite& site : variant.sites) {
    std::vector<program::Return>& returns = signature.returns.emplace_back();
    if (provenance.rest) returns = described.at(site.number);
    for (std::size_t i = 0; !provenance.rest && i < site.outputs.size(); ++i)
      returns.push_back({site.outputs.size() == 1 ? "result" : fmt::format("result.{}", i), i});
    std::vector<program::Outcome>& outcomes = signature.results.emplace_back();
    for (const Output& output : site.outputs) {
      outcomes.push_back(
          {output.dtype, output.form == Argument::Form::array, output.axes, output.homes});
    }
  }
  return signature;
}

}  // namespace outboard::array
