#include <nanobind/stl/string.h>

#include "array/tracing.hpp"

#include "array/control.hpp"
#include "array/convert.hpp"
#include "array/facts.hpp"
#include "array/failures.hpp"
#include "array/function.hpp"
#include "ir/build.hpp"
#include "outboard/array/gradient.hpp"

namespace outboard::python {
namespace {

using array::Variables;
using Arrays = std::vector<Array>;

nb::handle path_ended;

/// In Python a token is a tuple of its number, and a conflict is its reason. The dictionary is
/// emptied, so that the builder holds the only references.
Variables take_variables(nb::handle object) {
  auto named = nb::cast<nb::dict>(object);
  Variables variables;
  for (const auto [key, value] : named) {
    auto name = nb::cast<std::string>(key);
    if (nb::isinstance<nb::tuple>(value)) {
      variables.emplace(std::move(name), array::Token{nb::cast<std::int64_t>(value[0])});
    } else if (nb::isinstance<nb::str>(value)) {
      variables.emplace(std::move(name), array::Conflict{nb::cast<std::string>(value)});
    } else {
      variables.emplace(std::move(name), array_from(value));
    }
  }
  named.clear();
  return variables;
}

nb::dict give_variables(Variables&& given) {
  const Variables variables = std::move(given);
  nb::dict named;
  for (const auto& [name, variable] : variables) {
    if (const auto* token = std::get_if<array::Token>(&variable)) {
      named[name.c_str()] = nb::make_tuple(token->number);
    } else if (const auto* conflict = std::get_if<array::Conflict>(&variable)) {
      named[name.c_str()] = readable(conflict->reason);
    } else {
      named[name.c_str()] = to_python(std::get<Array>(variable));
    }
  }
  return named;
}

nb::dict branch(nb::handle condition, const nb::dict& variables, const nb::callable& then,
                const nb::callable& otherwise) {
  const auto path = [](const nb::callable& arm) {
    return [&arm](Variables given) {
      return take_variables(trace_path(arm, nb::make_tuple(give_variables(std::move(given)))));
    };
  };
  const Array test = array_from(condition);
  return give_variables(
      array::branch(test, take_variables(variables), path(then), path(otherwise)));
}

nb::dict iterate(const nb::tuple& range, const std::string& stop, bool independent,
                 const std::string& name, const nb::dict& variables, const nb::callable& body) {
  array::Steps steps{.stop = stop, .independent = independent, .name = name};
  if (range.size() == 3) {
    steps.range = {array_from(range[0]), array_from(range[1]), array_from(range[2])};
  }
  const auto step = [&](const Array& index, Variables given) {
    return take_variables(
        trace_path(body, nb::make_tuple(to_python(index), give_variables(std::move(given)))));
  };
  return give_variables(array::iterate(steps, take_variables(variables), step));
}

/// Unless the condition holds, the run ends with this text, and the numbers in place of its "{}".
void require(nb::handle condition, const std::string& text, const nb::list& numbers) {
  const Array test = array_from(condition);
  const auto shown = from_python<Arrays>(numbers, "a number");
  array::perform("raise", [&] {
    std::vector<ir::Expr> values;
    values.reserve(shown.size());
    for (const Array& number : shown) values.push_back(array::number_of(number).real);
    array::check(array::truth_of(test), Error::Kind::raised, text, values);
  });
}

/// `last_words` gets the check's kind, its text, and the numbers for the "{}" in that.
void with_last_words(const nb::callable& last_words, const nb::callable& body) {
  const auto tell = [&](const ir::Check& check) {
    nb::list numbers;
    for (const ir::Expr& value : check.values)
      numbers.append(to_python(array::integer(ir::convert(value, ir::Type::i64))));
    last_words(static_cast<int>(check.kind), nb::bytes(check.message.c_str()), numbers);
  };
  array::with_last_words(tell, [&] { body(); });
}

bool holds(nb::handle condition) {
  const Array test = array_from(condition);
  bool is_sure = false;
  array::perform("bool", [&] { is_sure = array::holds(array::truth_of(test)); });
  return is_sure;
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const array::PathEnded& ended) {
    PyErr_SetObject(path_ended.ptr(), readable(ended.what()).ptr());
  }
}

}  // namespace

nb::object trace_path(nb::handle body, const nb::tuple& arguments) {
  try {
    return body(*arguments);
  } catch (const nb::python_error& error) {
    if (error.matches(path_ended)) throw array::PathEnded("the path raises.");
    throw;
  }
}

void bind_tracing(nb::module_& module) {
  module.def("gradients", [](const nb::list& inputs, const nb::callable& function) {
    std::vector<Array> arrays;
    for (const nb::handle input : inputs) arrays.push_back(array_from(input));
    return to_python(detail::gradients(arrays, [&](const std::vector<Array>& copies) {
      return from_python<Array>(trace_path(function, nb::make_tuple(to_python(copies))),
                                "the function's result");
    }));
  });
  path_ended = PyErr_NewException("outboard._core.PathEnded", PyExc_BaseException, nullptr);
  module.attr("PathEnded") = path_ended;
  nb::register_exception_translator(translate);
  module.def("branch", branch);
  module.def("iterate", iterate);
  module.def("require", require);
  module.def("with_last_words", with_last_words);
  module.def("holds", holds);
  module.def("call_on_host", call_on_host);
  module.def("label", [](nb::handle value, const std::string& name) {
    array::label(array_from(value), name);
  });
  module.def("give", [](std::int64_t site, const nb::list& values) {
    array::give(site, from_python<Arrays>(values, "a result"));
  });
  module.def("set_location",
             [](const nb::bytes& file, int line) { array::set_location({file.c_str(), line}); });
}

}  // namespace outboard::python
