#include "outboard/array/array.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "array/arguments.hpp"
#include "array/control.hpp"
#include "array/deferral.hpp"
#include "array/execute.hpp"
#include "array/facts.hpp"
#include "array/rebinding.hpp"
#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "outboard/array/elementwise.hpp"
#include "support/error.hpp"

namespace outboard {

using namespace array;
using ir::Expr;
using std::int64_t;

namespace {

std::shared_ptr<const Value> number_at(const void* bytes, DType dtype, bool weak) {
  Number number = constant(read_part(dtype, bytes, 0));
  if (is_complex(dtype)) number.imaginary = constant(read_part(dtype, bytes, 1));
  return std::make_shared<const Value>(
      Value{.dtype = dtype, .number = number, .is_scalar = true, .weak = weak});
}

std::shared_ptr<const Value> over(const Strided& memory, bool is_exposed) {
  const auto& [dtype, first, shape, strides, writable] = memory;
  const int64_t unit = info(type_of(dtype)).bytes;
  if (shape.size() != strides.size() || std::ranges::any_of(shape, [](int64_t n) { return n < 0; }))
    fail(Error::Kind::value, {},
         "an array needs a size that is not negative, and a stride, for each axis.");
  const Kind kind({.dtype = dtype, .data = first.get(), .shape = shape, .strides = strides});
  Value value{dtype, {shape.begin(), shape.end()}};
  value.writable = writable && !kind.overlaps_itself;
  ir::Buffer buffer{ir::Symbol("a", type_of(dtype)), {}};
  Place indices;
  std::vector<Expr> steps;
  bool is_aligned = reinterpret_cast<std::uintptr_t>(first.get()) % unit == 0;
  for (const std::size_t axis : std::span(kind.order).first(kind.moving_axes)) {
    buffer.shape.emplace_back(shape[axis]);
    indices.emplace_back(axis_variable(axis));
    steps.emplace_back(strides[axis] / unit);
    is_aligned &= strides[axis] % unit == 0;
  }
  if (!is_aligned)
    fail(Error::Kind::value, {}, "memory that is shared must be aligned for its type. Copy it.");
  if (is_complex(dtype)) {
    buffer.shape.emplace_back(2);
    indices.emplace_back(part_variable());
    steps.emplace_back(1);
  }
  if (steps != ir::strides(buffer)) buffer.layout.strides = steps;
  const auto storage = std::make_shared<Storage>(buffer);
  // Memory that is lent for good stays exposed, as the storage itself holds it.
  storage->memory = {std::make_shared<std::shared_ptr<void>>(first),
                     first ? first.get() : storage.get()};
  if (is_exposed) storage->exposure = storage->memory;
  value.homes.push_back({ir::boolean(true), storage, indices});
  return std::make_shared<const Value>(std::move(value));
}

void require_concrete(const Value& value) {
  if (value.region == 0 && !(is_tracing() && !value.number)) return;
  fail(Error::Kind::unsupported, {},
       "elements cannot be read while a function is being compiled, nor its arrays afterwards.\n"
       "Return them; to act on a value, use when, repeat or repeat_while.");
}

}  // namespace

Array::Array(std::shared_ptr<const Value> value) : value_(std::move(value)) {
  Rebindings::constructed(this);
}
Array::Array() : Array(0) {}
Array::Array(bool number) : Array(number_at(&number, DType::boolean, true)) {}
Array::Array(double number) : Array(number_at(&number, DType::float64, true)) {}
Array::Array(std::complex<double> number) : Array(number_at(&number, DType::complex128, true)) {}
Array::Array(const Strided& memory) : Array(over(memory, true)) {}
Array::Array(const Array& other) : Array(other.value_) {}
// The other keeps its value, so that it is still an array and `std::swap` assigns to both.
Array::Array(Array&& other) noexcept : Array(other.value_) {}
Array::~Array() { Rebindings::destroyed(this); }

Array& Array::operator=(Array other) & {
  Rebindings::about_to_assign(this);
  value_.swap(other.value_);
  return *this;
}

Array Array::whole(int64_t number, bool is_signed) {
  const bool fits = is_signed || number >= 0;
  return Array(number_at(&number, fits ? DType::int64 : DType::uint64, fits));
}

Array Array::copy_of(DType dtype, const void* values, int64_t count,
                     const std::optional<std::vector<int64_t>>& shape) {
  Strided memory{dtype, allocate_elements(count * bytes_of(dtype)),
                 shape.value_or(std::vector{count})};
  memory.strides.resize(memory.shape.size());
  double needed = 1;
  int64_t step = bytes_of(dtype);
  for (std::size_t axis = memory.shape.size(); axis-- > 0;) {
    memory.strides[axis] = step;
    needed *= static_cast<double>(memory.shape[axis]);
    if (std::abs(needed) <= static_cast<double>(count)) step *= memory.shape[axis];
  }
  if (needed != static_cast<double>(count))
    fail(Error::Kind::value, {}, "Array: the shape needs {} values, but {} were given.", needed,
         count);
  if (count > 0) std::memcpy(memory.first.get(), values, count * bytes_of(dtype));
  return Array(over(memory, false));
}

DType Array::dtype() const { return value_->dtype; }
int Array::ndim() const { return static_cast<int>(value_->shape.size()); }

std::vector<int64_t> Array::shape() const {
  std::vector<int64_t> sizes;
  for (const Expr& size : value_->shape) {
    if (!size.as_integer()) perform("shape", [&] { sizes.push_back(known(size, "the shape")); });
    if (size.as_integer()) sizes.push_back(*size.as_integer());
  }
  return sizes;
}

Array Array::size(int axis) const {
  return operation("size", [&] {
    if (axis < -ndim() || axis >= ndim())
      fail(Error::Kind::index, {}, "axis {} is out of bounds for an array with {} axes.", axis,
           ndim());
    return integer(value_->shape[axis < 0 ? axis + ndim() : axis]);
  });
}

Array Array::size() const {
  return operation("size", [&] { return integer(element_count(value_->shape)); });
}

Strided Array::expose() const {
  require_concrete(*value_);
  Strided result{dtype(), nullptr, shape(), {}, value_->writable};
  if (const auto& number = value_->number) {
    result.first = std::make_shared<std::complex<double>>();
    write_part(number->real.as<ir::Const>()->value, result.first.get(), 0);
    if (number->imaginary)
      write_part(number->imaginary->as<ir::Const>()->value, result.first.get(), 1);
    return result;
  }
  const Home& home = value_->homes[0];
  const int64_t unit = info(type_of(dtype())).bytes;
  const std::shared_ptr<void> base = array::expose(*home.storage);
  const auto [offset, steps] = addressing(home, result.shape.size());
  result.first = {base, static_cast<std::byte*>(base.get()) + offset.as_integer().value() * unit};
  for (const Expr& step : steps) result.strides.push_back(step.as_integer().value() * unit);
  return result;
}

void Array::read(DType dtype, void* values, int64_t count) const {
  const Strided from = expose();
  const int64_t available = element_count(value_->shape).as_integer().value();
  if (available != count)
    fail(Error::Kind::value, {}, "item: the array has {} elements, not one.", available);
  std::vector<int64_t> place(from.shape.size());
  const auto* source = static_cast<const std::byte*>(from.first.get());
  for (int64_t i = 0; i < count; ++i) {
    for (int part = 0; part < (is_complex(dtype) ? 2 : 1); ++part) {
      const ir::Value given =
          part == 0 || is_complex(from.dtype) ? read_part(from.dtype, source, part) : ir::Value{};
      write_part(info(ir::OpCode::cast)
                     .evaluate({&given, 1}, type_of(dtype))
                     .value_or(ir::Value{type_of(dtype)}),
                 static_cast<std::byte*>(values) + i * bytes_of(dtype), part);
    }
    for (std::size_t axis = place.size(); axis-- > 0;) {
      const bool wraps = ++place[axis] == from.shape[axis];
      source += from.strides[axis] * (wraps ? 1 - from.shape[axis] : 1);
      if (!wraps) break;
      place[axis] = 0;
    }
  }
}

Selection Array::operator[](const Index& index) const { return {*this, {index}}; }
Selection Array::operator[](std::initializer_list<Index> indices) const { return {*this, indices}; }
Selection Array::operator[](const std::vector<Index>& indices) const { return {*this, indices}; }

Selection::Selection(const Array& array, std::vector<Index> indices)
    : Array(get(array, indices)), array_(array), indices_(std::move(indices)) {}

// NOLINTBEGIN(misc-unconventional-assign-operator): they store elements, and rebind nothing
void Selection::operator=(const Array& value) && { set(array_, indices_, value); }
void Selection::operator=(const Selection& value) && { set(array_, indices_, value); }
// NOLINTEND(misc-unconventional-assign-operator)
void Selection::operator+=(const Array& value) && { update("add", value); }
void Selection::operator-=(const Array& value) && { update("subtract", value); }
void Selection::operator*=(const Array& value) && { update("multiply", value); }
void Selection::operator/=(const Array& value) && { update("divide", value); }

void Selection::update(const char* ufunc, const Array& value) const {
  Array updated(this->value());
  Ufunc(ufunc).in_place(updated, value);
  set(array_, indices_, updated);
}

namespace array {

Lent::Lent(const Array& array) : form_(form_of(array)), elements_(array.expose()) {}

Argument Lent::argument() const {
  return {form_,           elements_.dtype,  elements_.writable, elements_.first.get(),
          elements_.shape, elements_.strides};
}

std::vector<Array> to_arrays(const Results& results, const std::vector<Array>& arguments) {
  std::vector<Array> arrays;
  for (const Returned& result : results.values) {
    Strided elements = result.elements;
    if (result.form != Argument::Form::array) {
      arrays.emplace_back(number_at(elements.first.get(), elements.dtype,
                                    result.form == Argument::Form::weak_number));
    } else if (result.argument) {
      const Strided given = arguments[*result.argument].expose();
      const bool is_itself = given.first == elements.first && given.shape == elements.shape &&
                             given.strides == elements.strides && given.dtype == elements.dtype;
      elements.first = {given.first, elements.first.get()};
      arrays.push_back(is_itself ? arguments[*result.argument] : Array(elements));
    } else {
      const auto sharers = std::ranges::count_if(results.values, [&](const Returned& other) {
        return !other.elements.first.owner_before(elements.first) &&
               !elements.first.owner_before(other.elements.first);
      });
      arrays.emplace_back(over(elements, !result.is_new || sharers > 1));
    }
  }
  return arrays;
}

}  // namespace array
}  // namespace outboard
