#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <set>

#include "binding.hpp"
#include "outboard/pde/operator.hpp"
#include "program/stablehlo/stablehlo.hpp"
#include "program/state.hpp"
#include "program/viewer/page.hpp"
#include "support/files.hpp"
#include "unlocked.hpp"

namespace outboard::python {
namespace {

using detail::Workbench;
using Integers = std::vector<std::int64_t>;
using Place = std::tuple<std::string, std::optional<int>, int>;

template <class Action>
auto unlocked(const Action& action) {
  const Unlocked others_may_run;
  return action();
}

nb::list listed(const std::vector<Site>& sites) {
  nb::list list;
  for (const auto& [array, loop, nest, title] : sites)
    list.append(nb::make_tuple(readable(array), loop, nest, readable(title)));
  return list;
}

std::string path_from(const nb::bytes& path) { return {path.c_str(), path.size()}; }

std::vector<nb::bytes> files_of(const Workbench& self) {
  std::set<std::string> files;
  for (const auto& [symbol, where] : state_of(self)->origin->subject.lines)
    files.insert(where.file);
  std::vector<nb::bytes> names;
  for (const std::string& file : files) names.emplace_back(file.data(), file.size());
  return names;
}

program::viewer::Texts texts_from(const nb::dict& sources) {
  program::viewer::Texts texts;
  for (const auto [file, text] : sources)
    texts.emplace(path_from(nb::cast<nb::bytes>(file)), path_from(nb::cast<nb::bytes>(text)));
  return texts;
}

Workbench rewrite(const Workbench& self, const std::string& name, const Place& place,
                  const Integers& sizes, const Integers& order, const std::vector<double>& values,
                  std::optional<std::int64_t> factor, std::optional<std::int64_t> at,
                  const std::string& array, const std::string& device) {
  return Workbench(unlocked([&] {
    return program::rewritten(*state_of(self), name, std::make_from_tuple<Site>(place),
                              {sizes, order, values, factor, at, array, device});
  }));
}

void bind_steps(nb::class_<Workbench>& workbench) {
  workbench.def("rewrite", rewrite)
      .def(
          "optimize",
          [](const Workbench& self, const std::string& device) {
            return Workbench(unlocked([&] { return program::optimized(*state_of(self), device); }));
          })
      .def("replay",
           [](const Workbench& self, const nb::bytes& file) {
             const std::string path = path_from(file);
             return Workbench(unlocked([&] { return program::replayed(*state_of(self), path); }));
           })
      .def(
          "timed",
          [](const Workbench& self) { return Workbench(program::with_stopwatch(*state_of(self))); })
      .def("without", [](const Workbench& self, const std::vector<std::string>& passes) {
        return Workbench(program::without_passes(*state_of(self), passes));
      });
}

}  // namespace

void bind_programs(nb::module_& module) {
  nb::class_<Workbench> workbench(module, "Workbench");
  bind_steps(workbench);
  workbench.def("sites", [](const Workbench& self) { return listed(self.sites()); })
      .def("matches",
           [](const Workbench& self, const std::string& name) {
             return listed(unlocked([&] { return self.matches(name); }));
           })
      .def("files", files_of)
      .def("text", [](const Workbench& self) { return readable(self.str()); })
      .def("source",
           [](const Workbench& self, const std::string& target) {
             return readable(unlocked([&] { return self.source(target); }));
           })
      .def("html",
           [](const Workbench& self, const nb::dict& sources) {
             const auto texts = texts_from(sources);
             return readable(
                 unlocked([&] { return program::viewer::page(*state_of(self), &texts); }));
           })
      .def("view",
           [](const Workbench& self, const nb::bytes& file, const nb::dict& sources) {
             const std::string path = path_from(file);
             const auto texts = texts_from(sources);
             return readable(unlocked([&] {
               std::string page = program::viewer::page(*state_of(self), &texts);
               write_atomically(path, page);
               return page;
             }));
           })
      .def("save_schedule", [](const Workbench& self,
                               const nb::bytes& file) { self.save_schedule(path_from(file)); })
      .def("export", [](const Workbench& self, const nb::bytes& folder, const std::string& name,
                        const std::string& target) {
        const std::string path = path_from(folder);
        unlocked([&] { self.export_to(path, {name, target}); });
      });
  module.def("stablehlo",
             [](const Workbench& self, const std::vector<std::string>& varying, bool is_narrow) {
               const auto [source, description] = unlocked([&] {
                 return program::stablehlo_module(*state_of(self),
                                                  {.varying = varying, .is_narrow = is_narrow});
               });
               return std::tuple(source, description);
             });
  module.def("workbench_of",
             [](const pde::Operator& op) { return Workbench(state_of(op.program())); });
  module.def("following", [](const pde::Operator& op, const Workbench& schedule) {
    return unlocked([&] { return pde::Operator(Program(op, state_of(schedule))); });
  });
}

}  // namespace outboard::python
