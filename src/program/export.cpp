#include "emit/gpu_abi.hpp"
#include "emit/line_breaks.hpp"
#include "program/export/folder.hpp"
#include "program/export/identifiers.hpp"
#include "program/export/writers.hpp"
#include "program/stablehlo/stablehlo.hpp"
#include "program/state.hpp"
#include "support/error.hpp"

namespace outboard::program {
namespace {

using namespace exporting;

Files library_files(const State& state, const std::string& name, Target target) {
  const std::vector<Form> forms = forms_for(state, target);
  const Interface interface = interface_of(name, forms.back());
  std::vector<Kernel> kernels;
  for (const Form& form : forms) {
    const std::string number = forms.size() > 1 ? std::to_string(kernels.size() + 1) : "";
    kernels.push_back(
        {form, placed_for(form, state.schedule(), target), name + "_kernel" + number});
  }
  Files files = binding(interface, kernels, target);
  for (const Kernel& kernel : kernels) {
    std::string names = fmt::format("#define {} {}\n", emit::entry_point_name, kernel.name);
    if (has_driver(target))
      names += fmt::format("#define {} {}_manifest\n", emit::manifest_name, kernel.name);
    files.emplace_back(kernel.name + ".c",
                       names + "\n" + emit::with_short_lines(host_source(kernel.placed, target)));
  }
  if (has_driver(target)) {
    files.emplace_back(device_file(name, target),
                       fmt::format("#define OB_DEVICE {}_device\n\n{}", name,
                                   device_source(kernels[0].placed, target)));
  }
  files.emplace_back(name + ".h", c_header(interface));
  files.emplace_back(name + "_mod.f90", fortran_module(interface));
  files.emplace_back("CMakeLists.txt", cmake_lists(name, kernels, target));
  return files;
}

/// One line for each family of targets.
Files files_for(const State& state, const ExportOptions& options) {
  if (options.target == "stablehlo") return stablehlo_files(state, options.name);
  return library_files(state, options.name, target_named(options.target));
}

}  // namespace

void export_to(const State& state, const std::string& folder, const ExportOptions& options) {
  check_library_name(options.name);
  check_folder(folder);
  write_folder(folder, files_for(state, options));
}

}  // namespace outboard::program
