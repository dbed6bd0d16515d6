#pragma once

#include <string>
#include <vector>

#include "program/export/interface.hpp"
#include "program/export/targets.hpp"

// The files of an export, but for its kernels.

namespace outboard::program::exporting {

/// A form, as it is to run.
struct Kernel {
  Form form;
  ir::Program placed;
  std::string name;  ///< Of its entry point, and of its file.
};

std::string c_header(const Interface& interface);
/// The definition of the header's function, which hands its arguments to `<name>_call` in a list.
std::string c_function(const Interface& interface);

std::string fortran_module(const Interface& interface);

/// `<name>.c`, in which `<name>_call` checks that list and runs a kernel, and the files that it
/// includes. Raises an error that names a library routine which exports lack.
Files binding(const Interface& interface, const std::vector<Kernel>& kernels, Target target);

/// The file that `device_source` goes into.
std::string device_file(const std::string& name, Target target);
std::string cmake_lists(const std::string& name, const std::vector<Kernel>& kernels, Target target);

/// With a type, only the calls whose first buffer has it count.
bool calls(const std::vector<Kernel>& kernels, ir::Routine routine,
           std::optional<ir::Type> type = {});

}  // namespace outboard::program::exporting
