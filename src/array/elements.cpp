#include "array/elements.hpp"

#include <algorithm>
#include <complex>
#include <numeric>

#include "array/arguments.hpp"
#include "array/control.hpp"
#include "array/deferral.hpp"
#include "array/execute.hpp"
#include "device/cpu/pool.hpp"
#include "ir/build.hpp"
#include "runtime/gpu/residence.hpp"
#include "support/error.hpp"

namespace outboard::array {

using ir::Expr;
using std::int64_t;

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

Strided locate_elements(const Array& array, Wanted wanted) {
  const Value& value = *array.value();
  if (value.region != 0 || (is_tracing() && !value.number)) {
    fail(Error::Kind::unsupported, {},
         "elements cannot be read while a function is being compiled, nor its arrays afterwards.\n"
         "Return them; to act on a value, use when, repeat or repeat_while.");
  }
  Strided result{value.dtype, nullptr, array.shape(), {}, value.writable};
  if (const auto& number = value.number) {
    result.first = std::make_shared<std::complex<double>>();
    write_part(number->real.as<ir::Const>()->value, result.first.get(), 0);
    if (number->imaginary)
      write_part(number->imaginary->as<ir::Const>()->value, result.first.get(), 1);
    return result;
  }
  const Home& home = value.homes[0];
  const auto is_most_of_it = [&] {
    const int64_t count =
        std::accumulate(result.shape.begin(), result.shape.end(), int64_t{1}, std::multiplies());
    return 2 * count * bytes_of(value.dtype) >= bounds_of(home.storage->buffer).bytes();
  };
  bring_up_to_date(*home.storage,
                   wanted == Wanted::storage || (wanted == Wanted::elements && is_most_of_it()));
  const int64_t unit = info(type_of(value.dtype)).bytes;
  const std::shared_ptr<void>& base = home.storage->memory;
  const auto [offset, steps] = addressing(home, result.shape.size());
  result.first = {base, static_cast<std::byte*>(base.get()) + offset.as_integer().value() * unit};
  for (const Expr& step : steps) result.strides.push_back(step.as_integer().value() * unit);
  return result;
}

Strided peek(const Array& array) {
  Strided elements = locate_elements(array, Wanted::elements);
  elements.writable = false;
  if (array.value()->number) return elements;
  const Storage& storage = *array.value()->homes[0].storage;
  const std::shared_ptr<runtime::Residence> residence = existing_residence(storage);
  if (!residence) return elements;
  const runtime::Extent needed =
      runtime::bounds_of(bytes_of(elements.dtype), elements.shape, elements.strides);
  if (2 * needed.bytes() >= residence->extent().bytes()) {
    residence->on_host();
    return elements;
  }
  const int64_t offset =
      static_cast<std::byte*>(elements.first.get()) - static_cast<std::byte*>(storage.memory.get());
  const auto copy = cpu::take_shared_block(needed.bytes());
  residence->read(offset + needed.first, std::span(copy.get(), needed.bytes()));
  elements.first = {copy, copy.get() - needed.first};
  return elements;
}

}  // namespace outboard::array
