#pragma once

#include <cstdint>
#include <functional>
#include <source_location>
#include <vector>

#include "outboard/array.hpp"

namespace outboard::test {

/// A result and what it should be. Complex values are listed as real and imaginary parts in turn.
struct Case {
  Array actual;
  DType dtype;
  std::vector<std::int64_t> shape;
  std::vector<double> values;
  std::source_location where = std::source_location::current();
};
using Cases = std::vector<Case>;

/// Computes the cases lazily, and again as one compiled function.
void expect_cases(const std::function<Cases()>& make);

/// Expects an error of the kind, whose message holds the words.
void expect_error(Error::Kind kind, const char* words, const std::function<void()>& action,
                  std::source_location where = std::source_location::current());

/// Elements in C order.
template <class T>
Array elements(const std::vector<T>& values,
               const std::optional<std::vector<std::int64_t>>& shape = {}) {
  return Array(values, shape);
}

}  // namespace outboard::test
