#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "outboard/array/array.hpp"

// Python's own functions of numbers, with its results and its errors. An integer that would leave
// 64 bits raises `overflow`. For the operators and `abs`, see `Ufunc::as_operator`.

namespace outboard::array::python {

/// `bool(x)`, `int(x)`, `float(x)` and `complex(x, y)`. They take an array with no axes too.
Array to_bool(const Array& x);
Array to_int(const Array& x);
Array to_float(const Array& x);
Array to_complex(const Array& real, const std::optional<Array>& imaginary = {});

/// The first of the least or greatest numbers, in the type that all of them promote to.
Array min(const std::vector<Array>& numbers);
Array max(const std::vector<Array>& numbers);
Array round(const Array& x, std::optional<int> digits = {});
/// It takes arrays too.
std::pair<Array, Array> divmod(const Array& a, const Array& b);

/// The functions of the module `math` that `call_math` knows.
std::vector<std::string_view> math_names();
Array call_math(std::string_view name, const std::vector<Array>& arguments);

}  // namespace outboard::array::python
