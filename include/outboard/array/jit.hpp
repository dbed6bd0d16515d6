#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "outboard/array/array.hpp"

namespace outboard {

struct JitOptions {
  std::string device{};
  /// Lets reals be rearranged by algebra, and denormals be flushed to zero.
  bool fastmath = false;
};

namespace array {

/// What `jit` makes, with the types of its arguments and results erased.
class Traced {
 public:
  using Body = std::function<std::vector<Array>(const std::vector<Array>&)>;
  explicit Traced(const JitOptions& options);
  /// The body is run only if nothing has been compiled for such arguments.
  std::vector<Array> operator()(const std::vector<Array>& arguments, const Body& body) const;

 private:
  std::shared_ptr<class Function> function_;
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

}  // namespace array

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
    return call({Array(arguments)...}, std::index_sequence_for<Arguments...>());
  }

 private:
  template <std::size_t... i>
  auto call(const std::vector<Array>& arguments, std::index_sequence<i...> /*positions*/) const {
    const auto invoke = [&]([[maybe_unused]] std::vector<Array>&& given) {
      return (*callable_)(given[i]...);
    };
    using Result = decltype(invoke({}));
    if constexpr (std::is_void_v<Result>) {
      traced_(arguments, [&](const std::vector<Array>& given) {
        invoke(std::vector(given));
        return std::vector<Array>();
      });
    } else {
      return array::unflattened<Result>(traced_(arguments, [&](const std::vector<Array>& given) {
        return array::flattened(invoke(std::vector(given)));
      }));
    }
  }

  std::shared_ptr<Callable> callable_;
  array::Traced traced_;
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

}  // namespace outboard
