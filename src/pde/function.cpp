#include "outboard/pde/function.hpp"

#include <algorithm>
#include <utility>

#include "pde/nodes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::pde {
namespace {

using namespace detail;

FieldDescription over_grid(std::string name, const Grid& grid, int space_order,
                           const Location& where) {
  if (space_order < 0 || space_order > max_order) {
    fail(Error::Kind::value, where, "field {}: space_order is {}, but must be from 0 to {}.",
         in_quotes(name), space_order, max_order);
  }
  FieldDescription field{std::move(name), Internals::data(grid), {}, grid.shape(), space_order};
  for (int i = 0; i < grid.dim(); ++i) field.axes.push_back(spatial_axis(i));
  return field;
}

void choose_axes(FieldDescription& field, const FunctionOptions& options, const Location& where) {
  const std::string title = "field " + in_quotes(field.name);
  if (!options.dimensions.empty()) field.axes.clear();
  for (const Dimension& dimension : options.dimensions) {
    if (node_of(dimension).grid != field.grid ||
        (!field.axes.empty() && axis_of(dimension) <= field.axes.back())) {
      fail(Error::Kind::value, where,
           "{}: dimensions must be those of its grid, in the grid's order, with time first.",
           title);
    }
    field.axes.push_back(axis_of(dimension));
  }
  if (options.shape.size() != field.axes.size() &&
      (!options.shape.empty() || field.axes[0] == Axis::time)) {
    fail(Error::Kind::value, where, "{} has {} dimensions, so its shape needs {} sizes, not {}.",
         title, field.axes.size(), field.axes.size(), options.shape.size());
  }
  field.shape.clear();
  for (const Axis axis : field.axes) {
    const std::int64_t size = axis == Axis::time ? std::max<std::int64_t>(options.shape[0], 1)
                                                 : field.grid->shape[spatial_number(axis)];
    if (!options.shape.empty() && options.shape[field.shape.size()] != size) {
      fail(Error::Kind::value, where, "{}: its size along {} is {}, but must be {}{}.", title,
           name_of(axis), options.shape[field.shape.size()], axis == Axis::time ? "at least " : "",
           size);
    }
    field.shape.push_back(size);
  }
  if (!is_spatial(field.axes.back())) field.space_order.reset();
}

Expr new_function(std::string name, const Grid& grid, const FunctionOptions& options,
                  const Location& where) {
  FieldDescription field = over_grid(std::move(name), grid, options.space_order, where);
  choose_axes(field, options, where);
  return current_element(std::make_shared<const Field>(std::move(field), where));
}

Expr new_time_function(std::string name, const Grid& grid, const TimeFunctionOptions& options,
                       const Location& where) {
  FieldDescription field = over_grid(std::move(name), grid, options.space_order, where);
  if (options.time_order < 0 || options.time_order > max_order) {
    fail(Error::Kind::value, where, "field {}: time_order is {}, but must be from 0 to {}.",
         in_quotes(field.name), options.time_order, max_order);
  }
  std::int64_t levels = options.time_order + 1;
  if (const auto* ring = std::get_if<Buffer>(&options.save)) levels = ring->levels;
  if (const auto* saved = std::get_if<std::int64_t>(&options.save)) levels = *saved;
  if (levels < 1) {
    fail(Error::Kind::value, where, "field {}: save keeps {} levels, but must keep at least 1.",
         in_quotes(field.name), levels);
  }
  field.axes.insert(field.axes.begin(), Axis::time);
  field.shape.insert(field.shape.begin(), levels);
  field.time_order = options.time_order;
  field.is_ring = !std::holds_alternative<std::int64_t>(options.save);
  return current_element(std::make_shared<const Field>(std::move(field), where));
}

}  // namespace

Function::Function(std::string name, const Grid& grid, const FunctionOptions& options,
                   const Location& where)
    : Expr(new_function(std::move(name), grid, options, where)) {}

const std::string& Function::name() const { return field_of(*this)->name; }
Grid Function::grid() const { return Internals::grid(field_of(*this)->grid); }
const std::vector<std::int64_t>& Function::shape() const { return field_of(*this)->shape; }
int Function::space_order() const { return field_of(*this)->space_order.value_or(0); }
std::int64_t Function::nbytes() const { return field_of(*this)->bytes(); }

template <outboard::Element T>
View<T> Function::data(const Location& where) const {
  const Field& field = *field_of(*this);
  const bool single = field.grid->dtype == DType::float32;
  if (single != std::is_same_v<T, float>) {
    fail(Error::Kind::type, where, "{} holds {} values.\nCall data<{}>().", field.title(),
         single ? "float32" : "float64", single ? "float" : "double");
  }
  return {std::reinterpret_pointer_cast<T>(field.origin(where)), field.shape, field.strides()};
}

template View<float> Function::data<float>(const Location&) const;
template View<double> Function::data<double>(const Location&) const;

Expr Function::operator[](const std::vector<Expr>& indices) const {
  const auto& field = field_of(*this);
  if (indices.size() != field->axes.size()) {
    fail(Error::Kind::index, {}, "{} has {} axes, but was given {} indices.", field->title(),
         field->axes.size(), indices.size());
  }
  return make(detail::Element{field}, indices);
}

TimeFunction::TimeFunction(std::string name, const Grid& grid, const TimeFunctionOptions& options,
                           const Location& where)
    : Function(new_time_function(std::move(name), grid, options, where)) {}

int TimeFunction::time_order() const { return *field_of(*this)->time_order; }
Expr TimeFunction::forward() const { return subs(grid().time_dim(), grid().time_dim() + 1); }
Expr TimeFunction::backward() const { return subs(grid().time_dim(), grid().time_dim() - 1); }

}  // namespace outboard::pde
