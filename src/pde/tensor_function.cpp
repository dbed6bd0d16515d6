#include "outboard/pde/tensor.hpp"
#include "pde/nodes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::pde {
namespace {

using namespace detail;

Expr component(const std::string& name, const Grid& grid, const TensorFunctionOptions& options,
               const Staggering& staggered, const Location& where) {
  return Function(
      name, grid,
      {.space_order = options.space_order, .staggered = staggered, .dtype = options.dtype}, where);
}

Expr component(const std::string& name, const Grid& grid, const TensorTimeFunctionOptions& options,
               const Staggering& staggered, const Location& where) {
  return TimeFunction(name, grid,
                      {.time_order = options.time_order,
                       .space_order = options.space_order,
                       .save = options.save,
                       .staggered = staggered,
                       .time_dim = options.time_dim,
                       .dtype = options.dtype},
                      where);
}

void check_count(const std::string& name, const std::vector<Staggering>& staggered,
                 std::size_t count, const Location& where) {
  if (staggered.empty() || staggered.size() == count) return;
  fail(Error::Kind::value, where, "field {} has {} components, but staggered lists {}.",
       in_quotes(name), count, staggered.size());
}

template <class Options>
Vector vector_of(const std::string& name, const Grid& grid, const Options& options,
                 const Location& where) {
  check_count(name, options.staggered, grid.dim(), where);
  std::vector<Expr> fields;
  for (const Dimension& axis : grid.dimensions()) {
    const Staggering place =
        options.staggered.empty() ? Staggering(axis) : options.staggered[fields.size()];
    fields.push_back(component(name + "_" + axis.name(), grid, options, place, where));
  }
  return Vector(fields);
}

template <class Options>
Tensor tensor_of(const std::string& name, const Grid& grid, const Options& options,
                 const Location& where) {
  const std::vector<Dimension> axes = grid.dimensions();
  const std::size_t size = axes.size();
  check_count(name, options.staggered, size * size, where);
  std::vector<Expr> fields(size * size, 0);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = options.symmetric ? i : 0; j < size; ++j) {
      if (options.diagonal && i != j) continue;
      Staggering place = i == j ? Staggering(NODE) : Staggering{axes[i], axes[j]};
      if (!options.staggered.empty()) place = options.staggered[i * size + j];
      fields[i * size + j] =
          component(name + "_" + axes[i].name() + axes[j].name(), grid, options, place, where);
      if (options.symmetric) fields[j * size + i] = fields[i * size + j];
    }
  }
  return {grid.dim(), grid.dim(), fields};
}

Expr field_at(const Tensor& tensor, int row, int column, const Location& where) {
  Expr field = tensor(row, column, where);
  if (as<detail::Element>(field) == nullptr) {
    fail(Error::Kind::index, where, "a diagonal tensor has no field at ({}, {}).", row, column);
  }
  return field;
}

}  // namespace

VectorFunction::VectorFunction(const std::string& name, const Grid& grid,
                               const TensorFunctionOptions& options, const Location& where)
    : Vector(vector_of(name, grid, options, where)) {}

Function VectorFunction::operator[](int index) const {
  return Internals::function(Vector::operator[](index));
}

VectorTimeFunction::VectorTimeFunction(const std::string& name, const Grid& grid,
                                       const TensorTimeFunctionOptions& options,
                                       const Location& where)
    : Vector(vector_of(name, grid, options, where)) {}

TimeFunction VectorTimeFunction::operator[](int index) const {
  return Internals::time_function(Vector::operator[](index));
}

TensorFunction::TensorFunction(const std::string& name, const Grid& grid,
                               const TensorFunctionOptions& options, const Location& where)
    : Tensor(tensor_of(name, grid, options, where)) {}

Function TensorFunction::operator()(int row, int column, const Location& where) const {
  return Internals::function(field_at(*this, row, column, where));
}

TensorTimeFunction::TensorTimeFunction(const std::string& name, const Grid& grid,
                                       const TensorTimeFunctionOptions& options,
                                       const Location& where)
    : Tensor(tensor_of(name, grid, options, where)) {}

TimeFunction TensorTimeFunction::operator()(int row, int column, const Location& where) const {
  return Internals::time_function(field_at(*this, row, column, where));
}

}  // namespace outboard::pde
