#include "pde/formula.hpp"

namespace outboard::python {
namespace {

using pde::Dimension;
using pde::Grid;
using pde::SubDomain;

void bind_dimensions(nb::module_& module) {
  nb::class_<Dimension>(module, "Dimension")
      .def("formula", [](const Dimension& d) { return Formula{d}; })
      .def("spacing", [](const Dimension& d) { return Formula{d.spacing()}; })
      .def("name", [](const Dimension& d) { return readable(d.name()); })
      .def("size", &Dimension::size);
  module.def("dimension", [](const std::string& name, std::optional<std::int64_t> size) {
    return Dimension(name, size, here());
  });
  module.def(
      "conditional_dimension",
      [](const std::string& name, const Dimension& parent, std::optional<std::int64_t> factor,
         const std::optional<Formula>& condition) -> Dimension {
        pde::ConditionalDimensionOptions options{.factor = factor};
        if (condition) options.condition = condition->scalar();
        return pde::ConditionalDimension(name, parent, options, here());
      });
}

void bind_subdomains(nb::module_& module) {
  nb::class_<SubDomain::Range>(module, "Range")
      .def_static("left", SubDomain::left)
      .def_static("right", SubDomain::right)
      .def_static("middle", SubDomain::middle);
  nb::class_<SubDomain>(module, "SubDomain").def(nb::init<std::vector<SubDomain::Range>>());
}

}  // namespace

void bind_grids(nb::module_& module) {
  nb::enum_<DType>(module, "DType")
      .value("float32", DType::float32)
      .value("float64", DType::float64)
      .value("int32", DType::int32);
  bind_dimensions(module);
  bind_subdomains(module);
  nb::class_<Grid>(module, "Grid")
      .def("extent", &Grid::extent)
      .def("origin", &Grid::origin)
      .def("spacing", &Grid::spacing)
      .def("periodic", &Grid::periodic)
      .def("dimensions", &Grid::dimensions)
      .def("interior", &Grid::interior)
      .def("time_dim", &Grid::time_dim);
  module.def("grid",
             [](const std::vector<std::int64_t>& shape, const std::vector<double>& extent,
                const std::vector<double>& origin, DType dtype, const std::vector<bool>& periodic) {
               return Grid({shape, extent, origin, dtype, periodic}, here());
             });
}

}  // namespace outboard::python
