#include <algorithm>
#include <chrono>

#include "pde/bound_run.hpp"
#include "pde/formula.hpp"
#include "pde/gradient/contents.hpp"
#include "pde/nodes.hpp"
#include "support/byte_sizes.hpp"
#include "unlocked.hpp"

namespace outboard::python {
namespace {

using pde::Dimension;
using pde::Eq;
using pde::Operator;

using Clock = std::chrono::steady_clock;
using Callback = nb::typed<nb::callable, nb::object(int, int)>;

/// A busy Python thread keeps the interpreter's lock for 5 ms, so short runs must not ask for it.
constexpr std::chrono::milliseconds between_signal_checks(100);

/// Python's equations reach C++ only with their operator, so they bring their own line.
Eq make_equation(const Formula& lhs, const Formula& rhs, bool increment,
                 const std::optional<pde::SubDomain>& subdomain,
                 const std::vector<Dimension>& implicit_dims, const nb::bytes& file, int line) {
  const pde::EqOptions options{subdomain, implicit_dims};
  const Location where{file.c_str(), line};
  const auto make = [&](const auto& a, const auto& b) -> decltype(Eq(a, b)) {
    return increment ? Eq(pde::Inc(a, b, options, where)) : Eq(a, b, options, where);
  };
  return dispatch<Eq>(increment ? "Inc" : "Eq", make, lhs, rhs);
}

bool writes(const Eq& eq, const pde::Function& function) {
  using namespace pde::detail;
  return std::ranges::any_of(Internals::parts(eq), [&](const Equation& part) {
    return as<pde::detail::Element>(part.lhs)->field == field_of(function);
  });
}

using Listener = std::function<void(const pde::Progress&)>;

/// Runs an action without the interpreter's lock, and gives it what passes on progress and signals.
template <class Action>
auto listening(const std::optional<Callback>& progress, const Action& action) {
  Unlocked unlocked;
  Clock::time_point last_check = Clock::now();
  return action(Listener([&](const pde::Progress& now) {
    if (!progress && Clock::now() - last_check < between_signal_checks) return;
    unlocked.locked([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (progress) (*progress)(now.steps_done, now.steps);
    });
    last_check = Clock::now();
  }));
}

using Step = std::optional<std::int64_t>;
using Pairs = std::vector<std::pair<Formula, Formula>>;

pde::ApplyOptions with_replacements(pde::ApplyOptions options, const Pairs& replace) {
  for (const auto& [old, replacement] : replace)
    options.replace.emplace_back(old.scalar(), replacement.scalar());
  return options;
}

// Finding the user's line takes time, and an error without one gets it on the way out.

pde::Report apply(const Operator& op, Step time_m, Step time_M, std::optional<double> dt,
                  const std::string& device, bool check_finite,
                  const std::optional<Callback>& progress, const Pairs& replace) {
  auto options = with_replacements({time_m, time_M, dt, device, check_finite}, replace);
  return listening(progress, [&](Listener listener) {
    options.progress = std::move(listener);
    return op.apply(options, Location{});
  });
}

nb::tuple bind_run(const Operator& op, Step time_m, Step time_M, std::optional<double> dt,
                   const Pairs& replace) {
  const auto bound = pde::detail::bind_run(op, with_replacements({time_m, time_M, dt}, replace));
  nb::list numbers;
  for (const auto& [name, constant, value] : bound.numbers)
    numbers.append(nb::make_tuple(name, constant, value));
  return nb::make_tuple(outboard::detail::Workbench(bound.state), bound.fields, numbers);
}

pde::Pullback vjp(const Operator& op, const std::vector<Formula>& wrt,
                  const std::vector<pde::Function>& outputs, std::optional<std::int64_t> memory,
                  const std::string& scratch, const std::string& compress, Step time_m, Step time_M,
                  std::optional<double> dt, const std::string& device, bool check_finite,
                  const std::optional<Callback>& progress, const Pairs& replace) {
  auto options = with_replacements({time_m, time_M, dt, device, check_finite}, replace);
  pde::VjpOptions what{{}, outputs, memory, scratch, compress};
  for (const Formula& input : wrt) what.wrt.push_back(input.scalar());
  return listening(progress, [&](Listener listener) {
    options.progress = std::move(listener);
    return op.vjp(what, options, Location{});
  });
}

void bind_gradients(nb::module_& module) {
  using pde::Pullback;
  nb::class_<Pullback>(module, "Pullback")
      .def("run",
           [](const Pullback& pullback, const std::vector<pde::Function>& cotangents,
              const std::optional<Callback>& progress) {
             return listening(progress, [&](const Listener& listener) {
               return pullback(cotangents, listener, Location{});
             });
           })
      .def("report", [](const Pullback& pullback) { return pullback.report(); })
      .def("plan", [](const Pullback& pullback) {
        const auto& [bytes, kept, checkpoints, recomputed, scratch] = pullback.plan();
        return std::vector{bytes, kept, checkpoints, recomputed, scratch};
      });
  module.def("plain_like", [](const pde::Function& model) {
    using namespace pde::detail;
    FieldDescription description = *field_of(model);
    description.storage.clear();
    return Internals::function(current_element(field_like(description)));
  });
  module.def("parse_bytes", [](const std::string& size) { return parse_bytes(size, "memory"); });
}

void bind_equations(nb::module_& module) {
  nb::class_<Eq>(module, "Eq")
      .def("text", [](const Eq& eq) { return readable(eq.str()); })
      .def("writes", writes);
  module.def("equation", make_equation);
  module.def("inject",
             [](const pde::SparseFunction& points, const std::vector<Formula>& fields,
                const std::vector<Formula>& exprs, const std::vector<Dimension>& implicit_dims) {
               if (exprs.size() == 1) {
                 return points.inject(scalars(fields), exprs[0].scalar(), {implicit_dims}, here());
               }
               return points.inject(scalars(fields), scalars(exprs), {implicit_dims}, here());
             });
  module.def("interpolate", [](const pde::SparseFunction& points, const Formula& expr,
                               bool increment, const std::vector<Dimension>& implicit_dims) {
    return points.interpolate(expr.scalar(), {increment, implicit_dims}, here());
  });
}

}  // namespace

void bind_operators(nb::module_& module) {
  bind_equations(module);
  nb::class_<pde::Report>(module, "Report")
      .def_ro("device", &pde::Report::device)
      .def_ro("seconds", &pde::Report::seconds)
      .def_ro("gpoints_per_second", &pde::Report::gpoints_per_second)
      .def_ro("compile_seconds", &pde::Report::compile_seconds)
      .def_ro("steps_per_exchange", &pde::Report::steps_per_exchange);
  bind_gradients(module);
  nb::class_<Operator>(module, "Operator")
      .def("apply", apply)
      .def("vjp", vjp)
      .def("bind_run", python::bind_run)
      .def("fields", &Operator::fields)
      .def("constants", &Operator::constants)
      .def("uses_dt", &Operator::uses_dt)
      .def("stable_dt", [](const Operator& op) {
        const Unlocked unlocked;
        return op.stable_dt(Location{});
      });
  module.def("operator", [](const std::vector<Eq>& equations, const std::string& device) {
    const Location where = here();
    const Unlocked unlocked;
    return Operator(equations, {device}, where);
  });
  bind_pickling(module);
}

}  // namespace outboard::python
