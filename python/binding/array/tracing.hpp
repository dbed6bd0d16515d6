#pragma once

#include "binding.hpp"

namespace outboard::python {

/// Calls the part of the reader that traces one path. Where Python says that the path has ended,
/// this tells the builder.
nb::object trace_path(nb::handle body, const nb::tuple& arguments);

}  // namespace outboard::python
