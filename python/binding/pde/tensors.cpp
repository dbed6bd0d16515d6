#include "pde/formula.hpp"

namespace outboard::python {
namespace {

using pde::CalculusOptions;

/// Rows, columns, and the components row by row.
std::pair<std::pair<int, int>, std::vector<Formula>> take_apart(const Formula& formula) {
  const auto parts = [](const auto& value) {
    std::vector<Formula> components;
    for (const pde::Expr& component : value.components()) components.push_back({component});
    return std::pair(std::pair(value.rows(), value.columns()), components);
  };
  if (const auto* vector = std::get_if<pde::Vector>(&formula.value)) return parts(*vector);
  return parts(std::get<pde::Tensor>(formula.value));
}

void bind_algebra(nb::module_& module) {
  module.def("forward", [](const Formula& f) {
    return dispatch(
        "forward", [](const auto& a) -> decltype(a.forward()) { return a.forward(); }, f);
  });
  module.def("backward", [](const Formula& f) {
    return dispatch(
        "backward", [](const auto& a) -> decltype(a.backward()) { return a.backward(); }, f);
  });
  module.def("trace", [](const Formula& f) {
    return dispatch("trace", [](const auto& a) -> decltype(a.trace()) { return a.trace(); }, f);
  });
  module.def("diagonal", [](const Formula& f) {
    return dispatch(
        "diagonal", [](const auto& a) -> decltype(a.diagonal()) { return a.diagonal(); }, f);
  });
  module.def("transpose", [](const Formula& f, bool inner) {
    return dispatch(
        "transpose", [&](const auto& a) -> decltype(a.transpose()) { return a.transpose(inner); },
        f);
  });
  module.def("dot", [](const Formula& f, const Formula& g) {
    const auto dot = [](const auto& a, const auto& b) -> decltype(a.dot(b)) {
      return a.dot(b, here());
    };
    return dispatch("dot", dot, f, g);
  });
  module.def("diag", [](const Formula& f, std::optional<int> size) {
    if (const auto* vector = std::get_if<pde::Vector>(&f.value)) return Formula{pde::diag(*vector)};
    return Formula{pde::diag(f.scalar(), size, here())};
  });
}

void bind_calculus(nb::module_& module) {
  nb::class_<CalculusOptions>(module, "CalculusOptions")
      .def_static(
          "of", [](const std::vector<double>& shift, std::optional<int> order,
                   std::optional<pde::Side> side) { return CalculusOptions{shift, order, side}; });
  module.def("grad", [](const Formula& f, const CalculusOptions& options) {
    const auto grad = [&](const auto& a) -> decltype(pde::grad(a)) {
      return pde::grad(a, options, here());
    };
    return dispatch("grad", grad, f);
  });
  module.def("div", [](const Formula& f, const CalculusOptions& options) {
    return dispatch("div", [&](const auto& a) { return pde::div(a, options, here()); }, f);
  });
  module.def("curl", [](const Formula& f, const CalculusOptions& options) {
    const auto curl = [&](const auto& a) -> decltype(pde::curl(a)) {
      return pde::curl(a, options, here());
    };
    return dispatch("curl", curl, f);
  });
}

}  // namespace

void bind_tensors(nb::module_& module) {
  module.def("vector", [](const std::vector<Formula>& components) {
    return Formula{pde::Vector(scalars(components), here())};
  });
  module.def("tensor", [](int rows, int columns, const std::vector<Formula>& components) {
    return Formula{pde::Tensor(rows, columns, scalars(components), here())};
  });
  module.def("take_apart", take_apart);
  bind_algebra(module);
  bind_calculus(module);
}

}  // namespace outboard::python
