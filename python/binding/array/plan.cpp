#include "array/plan.hpp"

namespace outboard::python {
namespace {

nb::object fetch(const Step& step, nb::handle missing, const Objects& objects) {
  if (step.fetch == Step::Fetch::constant) return step.key;
  PyObject* from = objects[step.from].ptr();
  PyObject* found = nullptr;
  if (step.fetch == Step::Fetch::again) return nb::borrow(from);
  if (step.fetch == Step::Fetch::attribute) {
    found = PyObject_GetAttr(from, step.key.ptr());
  } else if (step.fetch == Step::Fetch::apply) {
    found = PyObject_CallOneArg(step.key.ptr(), from);
  } else if (PyDict_CheckExact(from)) {
    found = Py_XNewRef(PyDict_GetItemWithError(from, step.key.ptr()));
  } else {
    found = PyObject_GetItem(from, step.key.ptr());
  }
  if (found != nullptr) return nb::steal(found);
  if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) {
    throw nb::python_error();
  }
  PyErr_Clear();
  return nb::borrow(missing);
}

bool passes(const Step& step, const Objects& objects, Arguments& arguments) {
  const nb::handle object = objects.back();
  switch (step.test) {
    using enum Step::Test;
    case none: return true;
    case identical: return object.is(step.expected);
    case equal:
      return object.is(step.expected) ||
             (object.type().is(step.expected.type()) && object.equal(step.expected));
    case type: return object.type().is(step.expected);
    case length: return object.type().is(step.expected) && nb::len(object) == step.number;
    case same: return object.is(objects[step.number]);
    case other: return !object.is(objects[step.number]);
    case argument: return arguments.add(object, static_cast<int>(step.number));
  }
  return false;
}

}  // namespace

std::vector<Step> steps_from(const nb::list& rows) {
  std::vector<Step> steps;
  for (const nb::handle row : rows) {
    steps.push_back({.fetch = static_cast<Step::Fetch>(nb::cast<int>(row[0])),
                     .from = nb::cast<std::size_t>(row[1]),
                     .key = row[2],
                     .test = static_cast<Step::Test>(nb::cast<int>(row[3])),
                     .expected = row[4],
                     .number = nb::cast<std::size_t>(row[5])});
  }
  return steps;
}

bool follow(const std::vector<Step>& steps, nb::handle missing, Objects& objects,
            Arguments& arguments) {
  for (const Step& step : steps) {
    objects.push_back(fetch(step, missing, objects));
    if (!passes(step, objects, arguments)) return false;
  }
  return true;
}

nb::object assemble(nb::handle recipe, const Objects& values, const Objects& objects) {
  enum class Kind : std::uint8_t { constant, value, object, tuple, call };
  const auto part = [&](Py_ssize_t i) { return PyTuple_GET_ITEM(recipe.ptr(), i); };
  const auto kind = static_cast<Kind>(PyLong_AsLong(part(0)));
  if (kind == Kind::constant) return nb::borrow(part(1));
  if (kind == Kind::value) return values.at(PyLong_AsSize_t(part(1)));
  if (kind == Kind::object) return objects.at(PyLong_AsSize_t(part(1)));

  const Py_ssize_t count = PyTuple_GET_SIZE(recipe.ptr()) - 2;
  nb::object items = nb::steal(PyTuple_New(count));
  if (!items) throw nb::python_error();
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyTuple_SET_ITEM(items.ptr(), i, assemble(part(i + 2), values, objects).release().ptr());
  }
  return kind == Kind::tuple ? items : nb::handle(part(1))(*items);
}

}  // namespace outboard::python
