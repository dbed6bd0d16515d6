#include "array/numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <array>
#include <mutex>
#include <utility>

namespace outboard::python {
namespace {

struct TypeRow {
  int number;
  char kind;
  std::int64_t bytes;
};

/// In the order of `DType`.
constexpr std::array<TypeRow, 13> types{{
    {NPY_FLOAT32, 'f', 4},
    {NPY_FLOAT64, 'f', 8},
    {NPY_INT32, 'i', 4},
    {NPY_INT64, 'i', 8},
    {NPY_INT8, 'i', 1},
    {NPY_INT16, 'i', 2},
    {NPY_UINT8, 'u', 1},
    {NPY_UINT16, 'u', 2},
    {NPY_UINT32, 'u', 4},
    {NPY_UINT64, 'u', 8},
    {NPY_BOOL, 'b', 1},
    {NPY_COMPLEX64, 'c', 8},
    {NPY_COMPLEX128, 'c', 16},
}};

const TypeRow& row_of(DType dtype) { return types[static_cast<std::size_t>(dtype)]; }

std::optional<DType> find_type(PyArray_Descr* type) {
  if (!PyTypeNum_ISNUMBER(type->type_num)) return {};
  const std::int64_t bytes = PyDataType_ELSIZE(type);
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i].kind == type->kind && types[i].bytes == bytes) return static_cast<DType>(i);
  }
  return {};
}

PyArrayObject* as_numpy_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}
PyArray_Descr* as_type(nb::handle object) { return reinterpret_cast<PyArray_Descr*>(object.ptr()); }

nb::object owned(void* reference) {
  if (reference == nullptr) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(reference));
}

/// The library may let go of an array while it holds a lock of its own, when waiting for the
/// interpreter's would deadlock. Such arrays wait here.
class Releases {
 public:
  static void release(PyObject* object) {
    if (Py_IsInitialized() == 0) return;
    if (PyGILState_Check() != 0) {
      Py_DECREF(object);
      return;
    }
    const std::scoped_lock lock(instance().mutex_);
    instance().waiting_.push_back(object);
    Py_AddPendingCall(release_waiting, nullptr);
  }

 private:
  static Releases& instance() {
    static auto* const releases = new Releases;
    return *releases;
  }

  static int release_waiting(void* /*nothing*/) {
    std::unique_lock lock(instance().mutex_);
    const std::vector<PyObject*> objects = std::exchange(instance().waiting_, {});
    lock.unlock();
    for (PyObject* object : objects) Py_DECREF(object);
    return 0;
  }

  std::mutex mutex_;
  std::vector<PyObject*> waiting_;
};

}  // namespace

void load_numpy() {
  if (PyArray_API == nullptr && _import_array() < 0) throw nb::python_error();
}

DType dtype_from(nb::handle type) {
  PyArray_Descr* converted = nullptr;
  if (PyArray_DescrConverter(type.ptr(), &converted) == 0) {
    PyErr_Clear();
    throw Error(Error::Kind::type, nb::repr(type).c_str() + std::string(" is not a data type."));
  }
  const nb::object description = owned(converted);
  if (const auto dtype = find_type(converted)) return *dtype;
  throw Error(Error::Kind::unsupported,
              "the type " + std::string(nb::str(description).c_str()) +
                  " is not supported. Use bool, an integer, float32, float64, complex64 or "
                  "complex128.");
}

nb::object to_numpy(DType dtype) { return owned(PyArray_DescrFromType(row_of(dtype).number)); }

std::int64_t item_bytes(DType dtype) { return row_of(dtype).bytes; }

std::optional<array::Argument> view_of(nb::handle object) {
  if (!PyArray_CheckExact(object.ptr())) return {};
  PyArrayObject* ndarray = as_numpy_array(object);
  const auto dtype = find_type(PyArray_DESCR(ndarray));
  if (!dtype) return {};
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(ndarray));
  return array::Argument{.dtype = *dtype,
                         .writable = PyArray_ISWRITEABLE(ndarray) != 0,
                         .data = PyArray_DATA(ndarray),
                         .shape = {PyArray_DIMS(ndarray), rank},
                         .strides = {PyArray_STRIDES(ndarray), rank}};
}

bool is_native(nb::handle ndarray) {
  PyArrayObject* elements = as_numpy_array(ndarray);
  const std::int64_t part = PyArray_ITEMSIZE(elements) / (PyArray_ISCOMPLEX(elements) ? 2 : 1);
  auto bits = reinterpret_cast<std::intptr_t>(PyArray_DATA(elements));
  for (int axis = 0; axis < PyArray_NDIM(elements); ++axis) bits |= PyArray_STRIDE(elements, axis);
  return (bits & (part - 1)) == 0 && PyArray_ISNOTSWAPPED(elements);
}

nb::object native_copy(nb::handle ndarray) {
  PyArray_Descr* type = PyArray_DescrFromType(PyArray_TYPE(as_numpy_array(ndarray)));
  return owned(PyArray_FromArray(as_numpy_array(ndarray), type, NPY_ARRAY_ENSURECOPY));
}

Strided share(nb::handle ndarray) {
  const array::Argument view = view_of(ndarray).value();
  PyObject* owner = ndarray.inc_ref().ptr();
  return {.dtype = view.dtype,
          .first = {view.data, [owner](void*) { Releases::release(owner); }},
          .shape = {view.shape.begin(), view.shape.end()},
          .strides = {view.strides.begin(), view.strides.end()},
          .writable = view.writable};
}

std::optional<DType> read_scalar(nb::handle object, void* bytes) {
  if (!PyArray_IsScalar(object.ptr(), Generic)) return {};
  const auto dtype = find_type(as_type(owned(PyArray_DescrFromScalar(object.ptr()))));
  if (dtype) PyArray_ScalarAsCtype(object.ptr(), bytes);
  return dtype;
}

nb::object numpy_scalar(DType dtype, void* bytes) {
  return owned(PyArray_Scalar(bytes, as_type(to_numpy(dtype)), nullptr));
}

nb::object uninitialized(DType dtype, std::span<const std::int64_t> shape,
                         std::span<const std::int64_t> strides) {
  return owned(PyArray_NewFromDescr(&PyArray_Type, as_type(to_numpy(dtype).release()),
                                    static_cast<int>(shape.size()), shape.data(), strides.data(),
                                    nullptr, 0, nullptr));
}

nb::object to_numpy(const Strided& elements, nb::handle base) {
  // Given no address, NumPy would allocate. Only an empty array has none.
  alignas(16) static char nowhere = 0;
  void* first = elements.first != nullptr ? elements.first.get() : &nowhere;
  nb::object ndarray = owned(PyArray_NewFromDescr(
      &PyArray_Type, as_type(to_numpy(elements.dtype).release()),
      static_cast<int>(elements.shape.size()), elements.shape.data(), elements.strides.data(),
      first, elements.writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  using Owner = std::shared_ptr<void>;
  nb::object owner =
      base ? nb::borrow(base) : nb::capsule(new Owner(elements.first), [](void* held) noexcept {
        delete static_cast<Owner*>(held);
      });
  if (PyArray_SetBaseObject(as_numpy_array(ndarray), owner.release().ptr()) < 0)
    throw nb::python_error();
  return ndarray;
}

}  // namespace outboard::python
