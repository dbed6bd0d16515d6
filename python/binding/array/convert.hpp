#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "array/control.hpp"
#include "binding.hpp"
#include "outboard/array/array.hpp"
#include "outboard/array/making.hpp"
#include "unlocked.hpp"

// Python's values as the array functions take them, and back.

namespace outboard::python {

/// `name` is that of the argument, for errors.
void convert(nb::handle object, std::string_view name, Array& value);
/// In a trace, these must be known when it is compiled.
void convert(nb::handle object, std::string_view name, int& value);
void convert(nb::handle object, std::string_view name, bool& value);
void convert(nb::handle object, std::string_view name, std::string& value);
void convert(nb::handle object, std::string_view name, DType& value);
void convert(nb::handle object, std::string_view name, Order& value);
void convert(nb::handle object, std::string_view name, Slice& value);
void convert(nb::handle object, std::string_view name, nb::object& value);
/// What stands between brackets.
void convert(nb::handle object, std::string_view name, std::vector<Index>& value);

bool is_sequence(nb::handle object);
/// Those of a sequence, or an array's rows. Anything else is its own only item.
std::vector<nb::object> items_of(nb::handle object);

template <class T>
T from_python(nb::handle object, std::string_view name);

template <class T>
void convert(nb::handle object, std::string_view name, std::vector<T>& values) {
  for (const nb::object& item : items_of(object)) values.push_back(from_python<T>(item, name));
}

template <class T>
T from_python(nb::handle object, std::string_view name) {
  T value{};
  convert(object, name, value);
  return value;
}

inline Array array_from(nb::handle object) { return from_python<Array>(object, "an operand"); }
/// As `numpy.asarray`, which converts the numbers of a list straight to the type.
Array array_from(nb::handle object, std::optional<DType> dtype);

/// An integer that the program's structure depends on. Raises Python's `NeedsConstant` otherwise.
std::int64_t known_integer(const Array& number, std::string_view what);

/// A plain number whose value is known becomes Python's.
nb::object to_python(const Array& array);
nb::object to_python(const std::vector<Array>& arrays);
nb::object to_python(const std::pair<Array, Array>& arrays);
inline nb::object to_python(nb::object object) { return object; }

/// Outside a trace an operation may compile and run, so other Python threads go on meanwhile.
template <class Action>
auto without_interpreter(const Action& action) {
  if (array::is_tracing()) return action();
  const Unlocked unlocked;
  return action();
}

/// The elements, up to date and exposed.
nb::object exposed_to_numpy(const Array& array);

}  // namespace outboard::python
