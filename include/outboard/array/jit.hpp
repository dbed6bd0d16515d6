#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "outboard/array/array.hpp"
#include "outboard/program.hpp"

namespace outboard {

/// The usual values of an argument. Each combination that occurs gets code of its own.
struct ValueSet {
  std::string name;
  std::vector<double> values;
};

struct JitOptions {
  std::string device{};
  /// Lets reals be rearranged by algebra, and denormals be flushed to zero.
  bool fastmath = false;
  std::vector<ValueSet> specialize{};
  /// Of the arguments, for `specialize`, sites and exports. By default "arg1", "arg2" and so on.
  std::vector<std::string> names{};
};

namespace array {
class Function;
}

namespace detail {

/// What `jit` makes, with the types of its arguments and results erased.
class Traced {
 public:
  using Body = std::function<std::vector<Array>(const std::vector<Array>&)>;
  explicit Traced(const JitOptions& options);
  Traced(const Traced& original, const StatePointer& state);
  [[nodiscard]] StatePointer state_for(const std::vector<Array>& arguments, const Body& body) const;
  /// The body is run only if nothing has been compiled for such arguments.
  std::vector<Array> operator()(const std::vector<Array>& arguments, const Body& body) const;

 private:
  std::shared_ptr<array::Function> function_;
};

template <class Result>
std::vector<Array> flattened(const Result& result) {
  if constexpr (std::is_convertible_v<const Result&, Array>) {
    return {Array(result)};
  } else if constexpr (std::is_same_v<Result, std::vector<Array>>) {
    return result;
  } else {
    return std::apply([](const auto&... parts) { return std::vector<Array>{parts...}; }, result);
  }
}

template <class Result>
auto unflattened(std::vector<Array> arrays) {
  if constexpr (std::is_convertible_v<const Result&, Array>) {
    return arrays.at(0);
  } else if constexpr (std::is_same_v<Result, std::vector<Array>>) {
    return arrays;
  } else {
    return [&]<std::size_t... i>(std::index_sequence<i...>) {
      return Result{arrays.at(i)...};
    }(std::make_index_sequence<std::tuple_size_v<Result>>());
  }
}

}  // namespace detail

/// Compiles a callable that takes arrays and numbers as `Array`s, and returns nothing, an `Array`,
/// or a tuple, a `std::array` or a vector of them. It is run to record what it does, once for each
/// kind of arguments. Arrays that it holds or captures are used in place.
template <class Callable>
class Jit {
 public:
  Jit(Callable callable, const JitOptions& options)
      : callable_(std::make_shared<Callable>(std::move(callable))), traced_(options) {}

  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    const std::index_sequence_for<Arguments...> positions;
    [[maybe_unused]] auto results = traced_({Array(arguments)...}, body(positions));
    using Result = decltype(invoke({}, positions));
    if constexpr (!std::is_void_v<Result>) return detail::unflattened<Result>(std::move(results));
  }

  /// The program behind such a call, not yet optimised. It does not run.
  template <class... Arguments>
  [[nodiscard]] Program<Jit> program(const Arguments&... arguments) const {
    return {*this, traced_.state_for({Array(arguments)...},
                                     body(std::index_sequence_for<Arguments...>()))};
  }

 protected:
  Jit(const Jit& original, const detail::StatePointer& state)
      : callable_(original.callable_), traced_(original.traced_, state) {}

 private:
  template <std::size_t... i>
  auto invoke([[maybe_unused]] std::vector<Array>&& given,
              std::index_sequence<i...> /*positions*/) const {
    return (*callable_)(given[i]...);
  }

  template <class Positions>
  [[nodiscard]] detail::Traced::Body body(Positions /*positions*/) const {
    return [this](const std::vector<Array>& given) {
      if constexpr (std::is_void_v<decltype(invoke({}, Positions()))>) {
        invoke(std::vector(given), Positions());
        return std::vector<Array>();
      } else {
        return detail::flattened(invoke(std::vector(given), Positions()));
      }
    };
  }

  std::shared_ptr<Callable> callable_;
  detail::Traced traced_;
};

template <class Callable>
Jit<Callable> jit(Callable callable, const JitOptions& options = {}) {
  return {std::move(callable), options};
}

// Inside `jit` these become loops and branches of the compiled program; outside it they just run.
// An `Array` that a body rebinds is carried along, but any other C++ variable is not: a body is run
// a few times to record it, however often the program will repeat it.

void repeat(const Array& begin, const Array& end, const std::function<void(const Array&)>& body);
void repeat_while(const std::function<Array()>& condition, const std::function<void()>& body);
void when(const Array& condition, const std::function<void()>& then,
          const std::function<void()>& otherwise = {});

/// Gets numbers and copies of arrays, and gives a number.
using HostFunction = std::function<double(const std::vector<Array>&)>;
/// Calls a function on the host when the program comes to this point, on whatever device it runs.
/// The function must not use the arrays that the program does. Without `returns`, its result is
/// dropped and this gives 0.
Array host(const HostFunction& function, const std::vector<Array>& arguments,
           std::optional<DType> returns = {});

}  // namespace outboard
