#pragma once

#include <string>
#include <utility>
#include <variant>

#include "support/error.hpp"

namespace outboard::transform {

/// Why a rewrite does not apply. Where a dependence forbids it, this names the two accesses.
struct Refusal {
  std::string reason;
};

template <class... Args>
Refusal refuse(fmt::format_string<Args...> format, Args&&... args) {
  return {fmt::format(format, std::forward<Args>(args)...)};
}

/// A checked rewrite's result, or its refusal.
template <class T>
class [[nodiscard]] Outcome {
 public:
  Outcome(T value) : outcome_(std::move(value)) {}
  Outcome(Refusal refusal) : outcome_(std::move(refusal)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  /// Taking the result of a refused rewrite is an internal error.
  const T& operator*() const {
    if (!*this) internal_error(refusal().reason);
    return std::get<T>(outcome_);
  }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const Refusal& refusal() const { return std::get<Refusal>(outcome_); }

 private:
  std::variant<T, Refusal> outcome_;
};

}  // namespace outboard::transform
