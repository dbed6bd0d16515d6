#include "array/convert.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <limits>

#include "array/control.hpp"
#include "array/facts.hpp"
#include "array/numpy.hpp"

namespace outboard::python {
namespace {

[[noreturn]] void wrong(std::string_view name, const std::string& wanted, nb::handle object) {
  throw Error(Error::Kind::type, std::string(name) + " must be " + wanted + ", not " +
                                     nb::inst_name(object).c_str() + ".");
}

Array integer_from(nb::handle object) {
  int excess = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &excess);
  if (excess == 0) return number;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  throw Error(Error::Kind::unsupported,
              "an integer of more than 64 bits is not supported. Write it as a float.");
}

std::optional<Array> plain_number_from(nb::handle object) {
  PyObject* number = object.ptr();
  if (PyBool_Check(number)) return Array(number == Py_True);
  if (PyLong_Check(number)) return integer_from(object);
  if (PyFloat_CheckExact(number)) return Array(PyFloat_AS_DOUBLE(number));
  if (!PyComplex_CheckExact(number)) return {};
  return Array(std::complex(PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)));
}

std::optional<Array> numpy_number_from(nb::handle object) {
  alignas(16) std::array<char, 16> bytes{};
  const auto dtype = read_scalar(object, bytes.data());
  if (!dtype) return {};
  const Array plain = plain_number_from(object.attr("item")()).value();
  return array::operation("array", [&] {
    return array::scalar(array::convert(array::number_of(plain), *dtype), *dtype);
  });
}

/// Python knows the other things that stand for an array, and gives one of those above.
nb::object simplified(nb::handle object) {
  return nb::module_::import_("outboard._array.operands").attr("operand")(object);
}

std::optional<Array> bound_from(nb::handle object) {
  if (object.is_none()) return {};
  return array_from(object);
}

Index index_from(nb::handle object) {
  if (object.is_none()) return newaxis;
  if (object.ptr() == Py_Ellipsis) return ellipsis;
  if (PySlice_Check(object.ptr())) return from_python<Slice>(object, "an index");
  if (is_sequence(object) && nb::len(object) == 0) return array_of({}, DType::int64);
  if (nb::isinstance<nb::str>(object)) {
    throw Error(Error::Kind::index, "only an array of records can be indexed by a string.");
  }
  return array_from(object);
}

}  // namespace

bool is_sequence(nb::handle object) {
  return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr()) || PyRange_Check(object.ptr());
}

std::vector<nb::object> items_of(nb::handle object) {
  std::vector<nb::object> items;
  if (is_sequence(object)) {
    for (const nb::handle item : object) items.push_back(nb::borrow(item));
    return items;
  }
  if (!nb::hasattr(object, "ndim") || nb::cast<int>(object.attr("ndim")) == 0) {
    return {nb::borrow(object)};
  }
  const Array rows = array_from(object);
  const std::int64_t count = known_integer(rows.size(0), "the length of a sequence");
  for (std::int64_t row = 0; row < count; ++row)
    items.push_back(to_python(get(rows, {Array(row)})));
  return items;
}

void convert(nb::handle object, std::string_view name, Array& value) {
  if (nb::isinstance<Array>(object)) {
    value = *nb::inst_ptr<Array>(object);
  } else if (auto plain = plain_number_from(object)) {
    value = std::move(*plain);
  } else if (auto typed = numpy_number_from(object)) {
    value = std::move(*typed);
  } else if (view_of(object)) {
    // A store in a copy would be lost.
    value = is_native(object) ? Array(share(object))
                              : array::read_only(Array(share(native_copy(object))));
  } else if (is_sequence(object) && array::is_tracing()) {
    value = array_from(object, {});
  } else if (object.is_none() || nb::isinstance<nb::str>(object)) {
    wrong(name, "a number or an array", object);
  } else {
    convert(simplified(object), name, value);
  }
}

Array array_from(nb::handle object, std::optional<DType> dtype) {
  if (!is_sequence(object) || !array::is_tracing()) return asarray(array_from(object), dtype);
  std::vector<Array> items;
  for (const nb::handle item : object) {
    items.push_back(is_sequence(item) ? array_from(item, dtype) : array_from(item));
  }
  return array_of(items, dtype);
}

std::int64_t known_integer(const Array& number, std::string_view what) {
  std::int64_t value = 0;
  try {
    array::perform("int", [&] { value = array::known(array::index_of(number), what); });
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::unsupported) throw;
    nb::module_::import_("outboard._array.operands")
        .attr("needs_constant")(readable({what.data(), what.size()}));
    throw;
  }
  return value;
}

void convert(nb::handle object, std::string_view name, int& value) {
  if (is_sequence(object)) wrong(name, "an integer", object);
  using Limits = std::numeric_limits<int>;
  const std::int64_t number = known_integer(from_python<Array>(object, name), name);
  value = static_cast<int>(std::clamp<std::int64_t>(number, Limits::min(), Limits::max()));
}

void convert(nb::handle object, std::string_view /*name*/, bool& value) {
  value = static_cast<bool>(nb::bool_(object));
}

void convert(nb::handle object, std::string_view name, std::string& value) {
  if (!nb::isinstance<nb::str>(object)) wrong(name, "a string", object);
  value = nb::borrow<nb::str>(object).c_str();
}

void convert(nb::handle object, std::string_view /*name*/, DType& value) {
  value = dtype_from(object);
}

void convert(nb::handle object, std::string_view name, Order& value) {
  const auto letter = from_python<std::string>(object, name);
  if (letter == "C" || letter == "c") {
    value = Order::c;
  } else if (letter == "F" || letter == "f") {
    value = Order::fortran;
  } else if (letter == "K" || letter == "k") {
    value = Order::keep;
  } else {
    throw Error(letter == "A" ? Error::Kind::unsupported : Error::Kind::value,
                "the order must be 'C', 'F' or 'K', not '" + letter + "'.");
  }
}

void convert(nb::handle object, std::string_view name, Slice& value) {
  if (!PySlice_Check(object.ptr())) wrong(name, "a slice", object);
  value = {bound_from(object.attr("start")), bound_from(object.attr("stop")),
           bound_from(object.attr("step"))};
}

void convert(nb::handle object, std::string_view /*name*/, nb::object& value) {
  value = nb::borrow(object);
}

void convert(nb::handle object, std::string_view /*name*/, std::vector<Index>& value) {
  if (!PyTuple_Check(object.ptr())) {
    value.push_back(index_from(object));
    return;
  }
  for (const nb::handle item : object) value.push_back(index_from(item));
}

nb::object to_python(const Array& array) {
  const auto value = array::is_weak(array) ? array::constant_of(array) : std::nullopt;
  if (!value) return nb::cast(array, nb::rv_policy::copy);
  if (array.dtype() == DType::boolean) return nb::bool_(value->integer != 0);
  if (array.dtype() == DType::float64) return nb::float_(value->real);
  if (array.dtype() == DType::uint64) return nb::int_(static_cast<std::uint64_t>(value->integer));
  return nb::int_(value->integer);
}

nb::object to_python(const std::vector<Array>& arrays) {
  nb::list items;
  for (const Array& array : arrays) items.append(to_python(array));
  return nb::tuple(items);
}

nb::object to_python(const std::pair<Array, Array>& arrays) {
  return to_python(std::vector{arrays.first, arrays.second});
}

nb::object exposed_to_numpy(const Array& array) {
  return to_numpy(without_interpreter([&] { return array.expose(); }));
}

}  // namespace outboard::python
