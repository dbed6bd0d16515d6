#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "program/state.hpp"

namespace outboard::program::exporting {

/// Names and contents.
using Files = std::vector<std::pair<std::string, std::string>>;

enum class Target : std::uint8_t { c, openacc, openmp_target, cuda, hip, opencl };

/// For the head of a file of C, which relies on the rest of a struct being zero.
inline constexpr std::string_view partial_initialisers =
    "#pragma GCC diagnostic ignored \"-Wmissing-field-initializers\"\n\n";

/// Raises an error that lists them all.
Target target_named(std::string_view name);
std::string_view name_of(Target target);
inline bool has_driver(Target target) { return target >= Target::cuda; }

/// Those that the target has a use for.
std::vector<Form> forms_for(const State& state, Target target);

/// A form with its guards on data and all their paths, placed for the target.
ir::Program placed_for(const Form& form, const Schedule& schedule, Target target);

/// C that defines the entry point of emit/abi.hpp, and with a driver the manifest too.
std::string host_source(const ir::Program& placed, Target target);

/// For a target with a driver: the kernels, and the `ob_device` called `OB_DEVICE` that runs them.
std::string device_source(const ir::Program& placed, Target target);

}  // namespace outboard::program::exporting
