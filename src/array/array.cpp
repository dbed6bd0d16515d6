#include "outboard/array/array.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "array/control.hpp"
#include "array/deferral.hpp"
#include "array/elements.hpp"
#include "array/execute.hpp"
#include "array/facts.hpp"
#include "array/function.hpp"
#include "array/rebinding.hpp"
#include "device/cpu/pool.hpp"
#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "outboard/array/elementwise.hpp"
#include "support/error.hpp"

namespace outboard {

using namespace array;
using ir::Expr;
using std::int64_t;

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
  Strided memory{dtype, cpu::take_shared_block(count * bytes_of(dtype)),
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
  Strided elements = locate_elements(*this, Wanted::storage);
  if (!value_->number)
    elements.first = {array::expose(*value_->homes[0].storage), elements.first.get()};
  return elements;
}

void Array::read(DType dtype, void* values, int64_t count) const {
  const Strided from = peek(*this);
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

Lent::Lent(const Array& array)
    : form_(form_of(array)), elements_(is_scalar(array) ? peek(array) : locate_elements(array)) {
  if (!is_scalar(array)) storage_ = array.value()->homes.at(0).storage;
}

Argument Lent::argument() const {
  return {form_,
          elements_.dtype,
          elements_.writable,
          elements_.first.get(),
          elements_.shape,
          elements_.strides,
          0,
          storage_.get()};
}

}  // namespace array
}  // namespace outboard
