#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "outboard/array/jit.hpp"

namespace outboard {

namespace detail {

/// Inside `jit`: traces the function on copies of the inputs, and gives the derivatives of its one
/// real number by them.
std::vector<Array> gradients(const std::vector<Array>& inputs,
                             const std::function<Array(const std::vector<Array>&)>& function);

template <class Callable>
auto differentiated(Callable callable, std::vector<int> argnums) {
  return [f = std::make_shared<Callable>(std::move(callable)),
          chosen = std::move(argnums)](const auto&... arguments) {
    std::vector<Array> all{arguments...};
    std::vector<Array> inputs;
    for (const int number : chosen) {
      if (number < 0 || number >= std::ssize(all))
        throw Error(Error::Kind::value, "grad: argnums names an argument that was not given.");
      inputs.push_back(all[number]);
    }
    return gradients(inputs, [&](const std::vector<Array>& copies) {
      std::vector<Array> given = all;
      for (std::size_t i = 0; i < copies.size(); ++i) given[chosen[i]] = copies[i];
      return [&]<std::size_t... i>(std::index_sequence<i...>) {
        return Array((*f)(given[i]...));
      }(std::make_index_sequence<sizeof...(arguments)>());
    });
  };
}

}  // namespace detail

/// Compiles the gradients of a callable, such as `jit` takes, that returns one real number. The
/// result takes the same arguments, and returns an array like each of those that `argnums` names.
template <class Callable>
auto grad(Callable callable, std::vector<int> argnums, const JitOptions& options = {}) {
  return jit(detail::differentiated(std::move(callable), std::move(argnums)), options);
}

/// The same for one argument, whose gradient is the result.
template <class Callable>
auto grad(Callable callable, int argnum = 0, const JitOptions& options = {}) {
  const auto all = detail::differentiated(std::move(callable), {argnum});
  return jit([all](const auto&... arguments) -> Array { return all(arguments...)[0]; }, options);
}

}  // namespace outboard
