#include <nanobind/stl/string.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>
#include <algorithm>
#include <array>
#include <chrono>

#include "array/convert.hpp"
#include "array/plan.hpp"
#include "array/tracing.hpp"
#include "program/signature.hpp"
#include "unlocked.hpp"

// The call of a compiled function. Once it is compiled, no Python code runs.

namespace outboard::python {
namespace {

using Clock = std::chrono::steady_clock;

/// A busy Python thread keeps the interpreter's lock for 5 ms, so short runs must not ask for it.
constexpr std::chrono::milliseconds between_signal_checks(100);
/// Beyond this many versions of a function, the one that was used longest ago is dropped.
constexpr std::size_t most_versions = 256;

/// Memory for one call, which seldom needs the heap.
struct Scratch {
  std::array<std::byte, 8192> bytes;
  std::pmr::monotonic_buffer_resource memory{bytes.data(), bytes.size()};
};

/// A function, compiled for one kind of call.
struct Version {
  Version(JitOptions options, detail::StatePointer state)
      : function(std::move(options), std::move(state)) {}

  array::Function function;
  const array::Function::Variant* traced = nullptr;
  std::size_t positional = 0;
  nb::object keywords;
  std::vector<Step> steps;
  nb::object missing;
  nb::object recipes;    ///< For each site of a `give`.
  nb::object exception;  ///< Makes the user's exception from the text of a `raised` error.
  nb::object callbacks;  ///< The Python functions that the compiled code refers to.
};

using Versions = std::vector<std::shared_ptr<Version>>;

struct Dispatcher {
  Versions versions;  ///< The one that was used last comes first.
};

array::Results run_unlocked(const Version& version, const array::Function::Variant& variant,
                            const Arguments& arguments) {
  try {
    Unlocked unlocked;
    Clock::time_point last_check;
    const auto poll = [&] {
      if (last_check == Clock::time_point()) last_check = Clock::now();
      if (Clock::now() - last_check < between_signal_checks) return;
      unlocked.locked([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
      last_check = Clock::now();
    };
    return array::run(variant, arguments.all(), poll, !arguments.has_lazy_array());
  } catch (const Error& error) {
    arguments.write_back();
    if (error.kind() != Error::Kind::raised) throw;
    const nb::object exception = version.exception(readable(error.what()));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
    throw nb::python_error();
  }
}

nb::object run(const Version& version, const array::Function::Variant& variant,
               const Objects& objects, const Arguments& arguments) {
  arguments.check_copies();
  const array::Results results = run_unlocked(version, variant, arguments);
  arguments.write_back();
  if (results.site < 0) return nb::none();
  Objects values(objects.get_allocator());
  values.reserve(results.values.size());
  for (const array::Returned& value : results.values)
    values.push_back(arguments.result(results, value));
  return assemble(PyList_GET_ITEM(version.recipes.ptr(), results.site), values, objects);
}

/// Starts the objects with a call's arguments, if it has the form that the version was made for.
bool bind_call(const Version& version, PyObject* positional, PyObject* keywords, Objects& objects) {
  const Py_ssize_t count = PyTuple_GET_SIZE(positional);
  const Py_ssize_t named = keywords == nullptr ? 0 : PyDict_GET_SIZE(keywords);
  if (static_cast<std::size_t>(count) != version.positional ||
      named != PyTuple_GET_SIZE(version.keywords.ptr())) {
    return false;
  }
  objects.reserve(count + named + version.steps.size());
  for (Py_ssize_t i = 0; i < count; ++i) {
    objects.push_back(nb::borrow(PyTuple_GET_ITEM(positional, i)));
  }
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t i = 0, place = 0; i < named; ++i) {
    PyDict_Next(keywords, &place, &key, &value);
    if (!nb::handle(key).equal(nb::handle(PyTuple_GET_ITEM(version.keywords.ptr(), i))))
      return false;
    objects.push_back(nb::borrow(value));
  }
  return true;
}

/// Null if no version fits.
nb::object call_compiled(Versions& versions, PyObject* positional, PyObject* keywords) {
  // Fetching may run Python code, and so let another thread change the list.
  for (std::size_t i = 0; i < versions.size(); ++i) {
    const std::shared_ptr<Version> version = versions[i];
    Scratch scratch;
    Objects objects(&scratch.memory);
    Arguments arguments(&scratch.memory);
    if (!bind_call(*version, positional, keywords, objects)) continue;
    if (!follow(version->steps, version->missing, objects, arguments)) continue;
    const auto* variant = version->function.find(arguments.all());
    if (variant == nullptr) continue;
    if (i > 0 && i < versions.size()) {
      const auto place = versions.begin() + static_cast<std::ptrdiff_t>(i);
      std::rotate(versions.begin(), place, place + 1);
    }
    return run(*version, *variant, objects, arguments);
  }
  return {};
}

/// Raises the exception in flight in Python, translated as for any bound function.
void report_exception() noexcept {
  const nb::object rethrow = nb::cpp_function(
      [exception = std::current_exception()] { std::rethrow_exception(exception); });
  PyObject_CallNoArgs(rethrow.ptr());
}

PyObject* call(PyObject* self, PyObject* positional, PyObject* keywords) {
  try {
    if (!nb::inst_ready(self)) throw nb::type_error("the function has not been initialised.");
    nb::object result =
        call_compiled(nb::inst_ptr<Dispatcher>(self)->versions, positional, keywords);
    if (!result) {
      result = nb::handle(self).attr("_compile_and_call")(
          nb::handle(positional), keywords == nullptr ? nb::dict() : nb::borrow(keywords));
    }
    return result.release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception&) {
    report_exception();
  }
  return nullptr;
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  for (const auto& version : nb::inst_ptr<Dispatcher>(self)->versions) {
    Py_VISIT(version->recipes.ptr());
    Py_VISIT(version->exception.ptr());
    Py_VISIT(version->callbacks.ptr());
    for (const Step& step : version->steps) {
      Py_VISIT(step.key.ptr());
      Py_VISIT(step.expected.ptr());
    }
  }
  return 0;
}

int clear(PyObject* self) {
  if (nb::inst_ready(self)) Versions().swap(nb::inst_ptr<Dispatcher>(self)->versions);
  return 0;
}

void add_all(Arguments& arguments, const nb::list& given) {
  for (const nb::handle pair : given) {
    if (!arguments.add(PyTuple_GET_ITEM(pair.ptr(), 0), nb::cast<int>(pair[1]))) {
      throw Error(Error::Kind::internal, "the reader took an argument that cannot be passed.");
    }
  }
}

program::Return return_from(nb::handle path, nb::handle outcome, nb::handle constant) {
  program::Return part{nb::cast<std::string>(path), std::size_t{0}};
  if (!outcome.is_none()) {
    part.source = nb::cast<std::size_t>(outcome);
  } else if (PyUnicode_Check(constant.ptr())) {
    part.source = nb::cast<std::string>(constant);
  } else if (PyFloat_Check(constant.ptr())) {
    part.source = ir::Value::of_real(nb::cast<double>(constant), ir::Type::f64);
  } else {
    part.source =
        ir::Value::of_integer(PyLong_AsLongLong(constant.ptr()),
                              PyBool_Check(constant.ptr()) ? ir::Type::boolean : ir::Type::i64);
  }
  return part;
}

/// From Python's `Provenance`.
array::Provenance provenance_from(const nb::object& given) {
  const auto texts = [&](const char* name) {
    return nb::cast<std::vector<std::string>>(given.attr(name));
  };
  program::Signature rest{.constants = texts("constants"),
                          .failures = texts("failures"),
                          .objections = texts("objections")};
  for (const std::string& name : texts("callbacks")) rest.callbacks.push_back({name});
  for (const nb::handle site : given.attr("returns")) {
    std::vector<program::Return>& parts = rest.returns.emplace_back();
    for (const nb::handle part : site) parts.push_back(return_from(part[0], part[1], part[2]));
  }
  array::Provenance found{.rest = std::make_shared<program::Signature>(std::move(rest))};
  for (const nb::handle source : given.attr("sources")) {
    found.sources.push_back({nb::cast<std::string>(source[0]), nb::cast<int>(source[1]),
                             nb::cast<std::size_t>(source[2])});
  }
  return found;
}

/// A version in the making. `given` pairs each argument with its family.
struct Draft {
  std::shared_ptr<Version> version;

  template <class Use>
  static auto reading(const nb::list& given, const nb::callable& body, const Use& use) {
    Scratch scratch;
    Arguments arguments(&scratch.memory);
    add_all(arguments, given);
    Unlocked unlocked;
    return use(arguments.all(), [&](std::vector<Array> values) {
      unlocked.locked([&] {
        const nb::list traced(to_python(values));
        values.clear();
        trace_path(body, nb::make_tuple(traced));
      });
    });
  }

  void trace(const nb::list& given, const nb::callable& body) const {
    version->traced = reading(given, body, [&](auto arguments, const array::Function::Body& read) {
      return &version->function.add(arguments, read);
    });
  }

  [[nodiscard]] detail::Workbench workbench(const nb::list& given, const nb::callable& body,
                                            const std::string& name,
                                            const nb::callable& describe) const {
    const auto provenance = [&] {
      const nb::gil_scoped_acquire locked;
      return provenance_from(describe());
    };
    return reading(given, body, [&](auto arguments, const array::Function::Body& read) {
      return detail::Workbench(version->function.state_for(arguments, read, name, provenance));
    });
  }

  void install(Dispatcher& dispatcher, std::size_t positional, const nb::tuple& keywords,
               const nb::list& steps, nb::handle missing, const nb::list& recipes,
               const nb::callable& exception, const nb::list& callbacks) const {
    version->positional = positional;
    version->keywords = keywords;
    version->steps = steps_from(steps);
    version->missing = nb::borrow(missing);
    version->recipes = recipes;
    version->exception = exception;
    version->callbacks = callbacks;
    Versions& versions = dispatcher.versions;
    versions.insert(versions.begin(), version);
    if (versions.size() <= most_versions) return;
    const std::shared_ptr<Version> oldest = versions.back();
    versions.pop_back();
  }

  /// Runs it on the very objects that it was traced for.
  [[nodiscard]] nb::object run_first(const nb::list& fetched, const nb::list& given) const {
    Scratch scratch;
    Objects objects(&scratch.memory);
    for (const nb::handle object : fetched) objects.push_back(nb::borrow(object));
    Arguments arguments(&scratch.memory);
    add_all(arguments, given);
    return run(*version, *version->traced, objects, arguments);
  }
};

}  // namespace

void bind_dispatch(nb::module_& module) {
  static const std::array<PyType_Slot, 4> slots{
      {{Py_tp_call, reinterpret_cast<void*>(call)},
       {Py_tp_traverse, reinterpret_cast<void*>(traverse)},
       {Py_tp_clear, reinterpret_cast<void*>(clear)},
       {0, nullptr}}};
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(slots.data()))
      .def(nb::init<>())
      .def_prop_ro("_versions", [](const Dispatcher& self) { return self.versions.size(); });
  module.def("assemble", [](nb::handle recipe, const nb::list& given) {
    Objects values;
    for (const nb::handle value : given) values.push_back(nb::borrow(value));
    return assemble(recipe, values, {});
  });
  nb::class_<Draft>(module, "Draft")
      .def("__init__",
           [](Draft* self, const std::string& device, bool fastmath,
              const std::vector<std::pair<std::string, std::vector<double>>>& usual,
              const std::vector<std::string>& names,
              const std::optional<detail::Workbench>& schedule) {
             JitOptions options{.device = device, .fastmath = fastmath, .names = names};
             for (const auto& [name, values] : usual) options.specialize.push_back({name, values});
             new (self) Draft{
                 std::make_shared<Version>(options, schedule ? state_of(*schedule) : nullptr)};
           })
      .def("trace", &Draft::trace)
      .def("workbench", &Draft::workbench)
      .def("install", &Draft::install)
      .def("run", &Draft::run_first);
}

}  // namespace outboard::python
