#include "array/table.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "array/numpy.hpp"

namespace outboard::python {
namespace {

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(text.size(), words.back().size() + 1));
  }
  return words;
}

std::string quoted(std::string_view word) { return "'" + std::string(word) + "'"; }

/// One name of a row.
struct NumpyFunction {
  std::string_view name;
  Row row;
};

nb::typed<nb::dict, nb::str, NumpyFunction> numpy_functions() {
  load_numpy();
  nb::dict functions;
  for (const auto rows : {elementwise_rows, making_rows, reducing_rows, shape_rows, library_rows}) {
    for (const Row& row : rows()) {
      for (const std::string_view name : words_of(row.names)) {
        functions[nb::cast(name)] = NumpyFunction{name, row};
      }
    }
  }
  return functions;
}

}  // namespace

Call::Call(std::string_view name, std::string_view parameters, const nb::tuple& positional,
           const nb::dict& keywords)
    : name_(name) {
  std::size_t taken = 0;
  bool keyword_only = false;
  for (const std::string_view word : words_of(parameters)) {
    if (word.starts_with('*')) {
      keyword_only = true;
      if (word == "*") continue;
      nb::list rest;
      while (taken < positional.size()) rest.append(positional[taken++]);
      slots_.push_back({word.substr(1), nb::tuple(rest)});
    } else {
      slots_.push_back({word});
      if (!keyword_only && taken < positional.size()) slots_.back().value = positional[taken++];
    }
  }
  if (taken < positional.size()) raise(Error::Kind::type, "too many arguments.");
  for (const auto [key, value] : keywords) {
    const auto keyword = nb::cast<std::string_view>(key);
    Slot* slot = find(keyword);
    if (slot == nullptr) raise(Error::Kind::type, "there is no argument " + quoted(keyword) + ".");
    if (slot->value) raise(Error::Kind::type, quoted(keyword) + " is given twice.");
    slot->value = nb::borrow(value);
  }
}

Call::Slot* Call::find(std::string_view parameter) {
  const auto slot = std::ranges::find(slots_, parameter, &Slot::name);
  return slot == slots_.end() ? nullptr : &*slot;
}

nb::handle Call::given(std::string_view parameter) {
  Slot* slot = find(parameter);
  if (slot == nullptr) return {};
  slot->asked = true;
  return slot->value;
}

nb::handle Call::required(std::string_view parameter) {
  const nb::handle object = given(parameter);
  if (!object) raise(Error::Kind::type, "the argument " + quoted(parameter) + " is missing.");
  return object;
}

void Call::ignore(std::initializer_list<std::string_view> parameters) {
  for (const std::string_view parameter : parameters) given(parameter);
}

int Call::position(std::string_view parameter, std::initializer_list<std::string_view> words) {
  const auto word = maybe<std::string>(parameter);
  if (!word) return 0;
  const auto* found = std::ranges::find(words, *word);
  if (found != words.end()) return static_cast<int>(found - words.begin());
  std::string known;
  for (const std::string_view each : words) known += (known.empty() ? "" : ", ") + quoted(each);
  raise(Error::Kind::value,
        std::string(parameter) + " must be one of " + known + ", not " + quoted(*word) + ".");
}

std::optional<Array> Call::out() {
  Slot* slot = find("out");
  if (slot != nullptr && slot->value && nb::isinstance<nb::tuple>(slot->value)) {
    if (nb::len(slot->value) != 1) raise(Error::Kind::value, "out must hold one array.");
    slot->value = nb::object(slot->value[0]);
  }
  if (slot != nullptr && slot->value && view_of(slot->value) && !is_native(slot->value)) {
    raise(Error::Kind::unsupported, "out is unaligned or byte-swapped. Assign the result to it.");
  }
  return maybe("out");
}

ReduceOptions Call::reduction() {
  const nb::handle where = given("where");
  return {.axis = axes(),
          .keepdims = get("keepdims", false),
          .dtype = dtype(),
          .out = out(),
          .initial = maybe("initial"),
          .where = where.ptr() == Py_True ? std::nullopt : maybe("where")};
}

nb::object Call::finish(nb::object result) {
  for (const Slot& slot : slots_) {
    if (slot.asked || !slot.value || slot.value.is_none() || slot.name == "out") continue;
    raise(Error::Kind::unsupported,
          "the argument " + quoted(slot.name) + " is not supported. Leave it out.");
  }
  const Slot* slot = find("out");
  if (slot == nullptr) return result;
  const bool is_stored = slot->asked;
  const std::optional<Array> target = out();
  if (!target) return result;
  if (!is_stored) copyto(*target, array_from(result));
  return slot->value;
}

void Call::raise(Error::Kind kind, const std::string& message) const {
  throw Error(kind, std::string(name_) + ": " + message);
}

void bind_numpy_functions(nb::module_& module) {
  nb::class_<NumpyFunction>(module, "NumpyFunction")
      .def_prop_ro("parameters", [](const NumpyFunction& self) { return self.row.parameters; })
      .def("__call__",
           [](const NumpyFunction& self, const nb::args& positional, const nb::kwargs& keywords) {
             Call call(self.name, self.row.parameters, positional, keywords);
             return call.finish(self.row.run(call));
           });
  module.def("numpy_functions", numpy_functions);
}

}  // namespace outboard::python
