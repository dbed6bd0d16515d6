#pragma once

#include <initializer_list>
#include <type_traits>

#include "array/convert.hpp"
#include "outboard/array/elementwise.hpp"

// The table of NumPy's functions and methods, which serves both the array protocols and `jit`.

namespace outboard::python {

/// The arguments of one call, by NumPy's names for them. One that is given and never asked for is
/// refused, except `out`, to which the result is then copied.
class Call {
 public:
  Call(std::string_view name, std::string_view parameters, const nb::tuple& positional,
       const nb::dict& keywords);

  /// Null if the argument was left out.
  nb::handle given(std::string_view parameter);
  nb::handle required(std::string_view parameter);
  /// Accepts arguments that make no difference to the result.
  void ignore(std::initializer_list<std::string_view> parameters);

  Array operator[](std::string_view parameter) { return get<Array>(parameter); }
  template <class T>
  T get(std::string_view parameter) {
    return from_python<T>(required(parameter), parameter);
  }
  /// Empty if the argument was left out, or is None.
  template <class T = Array>
  std::optional<T> maybe(std::string_view parameter) {
    const nb::handle object = given(parameter);
    if (!object || object.is_none()) return {};
    return from_python<T>(object, parameter);
  }
  template <class T>
  T get(std::string_view parameter, T otherwise) {
    return maybe<T>(parameter).value_or(std::move(otherwise));
  }
  /// For an axis whose default is not None.
  std::optional<int> axis_or(int otherwise) {
    return given("axis") ? maybe<int>("axis") : otherwise;
  }
  /// The enumerator whose place the argument has among the words. The first is the default.
  template <class Enum>
  Enum choice(std::string_view parameter, std::initializer_list<std::string_view> words) {
    return static_cast<Enum>(position(parameter, words));
  }
  std::optional<DType> dtype() { return maybe<DType>("dtype"); }
  std::optional<std::vector<int>> axes(std::string_view parameter = "axis") {
    return maybe<std::vector<int>>(parameter);
  }
  std::optional<Array> out();
  ReduceOptions reduction();

  /// What the call returns, given what its function did.
  nb::object finish(nb::object result);
  [[noreturn]] void raise(Error::Kind kind, const std::string& message) const;

 private:
  struct Slot {
    std::string_view name;
    nb::object value{};
    bool asked = false;
  };
  Slot* find(std::string_view parameter);
  int position(std::string_view parameter, std::initializer_list<std::string_view> words);

  std::string_view name_;
  std::vector<Slot> slots_;
};

struct Row {
  /// Both lists are separated by spaces. The names are those under `numpy`, such as "linalg.norm"
  /// or "ndarray.sum". Among the parameters, "*" and "*name" mean what they do in Python.
  template <class Function>
  Row(const char* numpy_names, const char* numpy_parameters, Function /*function*/)
      : names(numpy_names), parameters(numpy_parameters), run([](Call& call) -> nb::object {
          if constexpr (std::is_void_v<std::invoke_result_t<Function, Call&>>) {
            Function{}(call);
            return nb::none();
          } else {
            return to_python(Function{}(call));
          }
        }) {}

  std::string_view names;
  std::string_view parameters;
  nb::object (*run)(Call&);
};

using Rows = std::vector<Row>;
using Arrays = std::vector<Array>;

Rows elementwise_rows();
Rows making_rows();
Rows reducing_rows();
Rows shape_rows();
Rows library_rows();

}  // namespace outboard::python
