#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "outboard/array/array.hpp"

// NumPy's functions of one element at a time. Names, arguments and results are NumPy 2's.

namespace outboard {

namespace array {
struct UfuncRow;
}

DType promote_types(DType a, DType b);
DType result_type(const std::vector<Array>& operands);

/// One axis, several, or by default all.
struct Axes {
  Axes() = default;
  Axes(int axis) : listed(std::vector{axis}) {}
  Axes(std::initializer_list<int> axes) : listed(axes) {}
  Axes(std::optional<std::vector<int>> axes) : listed(std::move(axes)) {}

  std::optional<std::vector<int>> listed;
};

struct UfuncOptions {
  std::optional<Array> out{};
  std::optional<DType> dtype{};
  std::optional<Array> where{};
};

struct ReduceOptions {
  Axes axis{};
  bool keepdims = false;
  std::optional<DType> dtype{};
  std::optional<Array> out{};
  std::optional<Array> initial{};
  std::optional<Array> where{};
};

struct AccumulateOptions {
  std::optional<int> axis{};  ///< Without one, the array is flattened.
  std::optional<DType> dtype{};
  std::optional<Array> out{};
};

/// An elementwise function by NumPy's name for it: `Ufunc("add").outer(a, b)`.
class Ufunc {
 public:
  explicit Ufunc(std::string_view name);
  /// Every name that the constructor takes, with aliases such as "abs" and "mod".
  static std::vector<std::string_view> names();

  [[nodiscard]] std::string_view name() const;
  /// The number of operands.
  [[nodiscard]] int nin() const;

  Array operator()(const std::vector<Array>& operands, const UfuncOptions& options = {}) const;
  /// As Python's operator, such as `//` for "floor_divide" and `abs` for "absolute". Where all
  /// operands are plain numbers, so is the result, and Python's rules apply instead of NumPy's.
  [[nodiscard]] Array as_operator(const std::vector<Array>& operands) const;
  /// As Python's `target += value`: stores in an array, and rebinds a number.
  void in_place(Array& target, const Array& value) const;

  Array outer(const Array& a, const Array& b, const UfuncOptions& options = {}) const;
  /// Updates `target[indices]` once for each time that an element is named.
  void at(const Array& target, const std::vector<Index>& indices,
          const std::optional<Array>& value = {}) const;
  /// NumPy's default is `{.axis = 0}`.
  Array reduce(const Array& array, const ReduceOptions& options) const;
  Array accumulate(const Array& array, const AccumulateOptions& options) const;

 private:
  const array::UfuncRow* row_;
};

// Python's operators: `/` divides exactly, and `%` has the divisor's sign.

Array operator+(const Array& a);
Array operator-(const Array& a);
Array operator~(const Array& a);
/// `logical_not`.
Array operator!(const Array& a);
Array operator+(const Array& a, const Array& b);
Array operator-(const Array& a, const Array& b);
Array operator*(const Array& a, const Array& b);
Array operator/(const Array& a, const Array& b);
Array operator%(const Array& a, const Array& b);
Array operator&(const Array& a, const Array& b);
Array operator|(const Array& a, const Array& b);
Array operator^(const Array& a, const Array& b);
Array operator<<(const Array& a, const Array& b);
Array operator>>(const Array& a, const Array& b);
Array operator==(const Array& a, const Array& b);
Array operator!=(const Array& a, const Array& b);
Array operator<(const Array& a, const Array& b);
Array operator<=(const Array& a, const Array& b);
Array operator>(const Array& a, const Array& b);
Array operator>=(const Array& a, const Array& b);
Array& operator+=(Array& target, const Array& value);
Array& operator-=(Array& target, const Array& value);
Array& operator*=(Array& target, const Array& value);
Array& operator/=(Array& target, const Array& value);
Array& operator%=(Array& target, const Array& value);
Array& operator&=(Array& target, const Array& value);
Array& operator|=(Array& target, const Array& value);
Array& operator^=(Array& target, const Array& value);
Array& operator<<=(Array& target, const Array& value);
Array& operator>>=(Array& target, const Array& value);

// The ufuncs that have no operator.

Array abs(const Array& x);
Array fabs(const Array& x);
Array sign(const Array& x);
Array signbit(const Array& x);
Array conj(const Array& x);
Array square(const Array& x);
Array reciprocal(const Array& x);
Array sqrt(const Array& x);
Array cbrt(const Array& x);
Array exp(const Array& x);
Array exp2(const Array& x);
Array expm1(const Array& x);
Array log(const Array& x);
Array log2(const Array& x);
Array log10(const Array& x);
Array log1p(const Array& x);
Array sin(const Array& x);
Array cos(const Array& x);
Array tan(const Array& x);
Array arcsin(const Array& x);
Array arccos(const Array& x);
Array arctan(const Array& x);
Array sinh(const Array& x);
Array cosh(const Array& x);
Array tanh(const Array& x);
Array arcsinh(const Array& x);
Array arccosh(const Array& x);
Array arctanh(const Array& x);
Array deg2rad(const Array& x);
Array rad2deg(const Array& x);
Array floor(const Array& x);
Array ceil(const Array& x);
Array trunc(const Array& x);
Array rint(const Array& x);
Array isnan(const Array& x);
Array isinf(const Array& x);
Array isfinite(const Array& x);
Array logical_not(const Array& x);
Array floor_divide(const Array& a, const Array& b);
Array fmod(const Array& a, const Array& b);
Array power(const Array& a, const Array& b);
Array float_power(const Array& a, const Array& b);
Array minimum(const Array& a, const Array& b);
Array maximum(const Array& a, const Array& b);
Array fmin(const Array& a, const Array& b);
Array fmax(const Array& a, const Array& b);
Array arctan2(const Array& a, const Array& b);
Array hypot(const Array& a, const Array& b);
Array copysign(const Array& a, const Array& b);
Array nextafter(const Array& a, const Array& b);
Array heaviside(const Array& a, const Array& b);
Array logaddexp(const Array& a, const Array& b);
Array logaddexp2(const Array& a, const Array& b);
Array logical_and(const Array& a, const Array& b);
Array logical_or(const Array& a, const Array& b);
Array logical_xor(const Array& a, const Array& b);

Array where(const Array& condition, const Array& then, const Array& otherwise);
Array clip(const Array& x, const std::optional<Array>& min, const std::optional<Array>& max,
           const std::optional<Array>& out = {});
/// Halves go to the even neighbour.
Array round(const Array& x, int decimals = 0, const std::optional<Array>& out = {});
/// Views, as in NumPy.
Array real(const Array& x);
Array imag(const Array& x);
Array angle(const Array& z, bool deg = false);
Array sinc(const Array& x);
Array nan_to_num(const Array& x, const Array& nan = 0.0, const std::optional<Array>& posinf = {},
                 const std::optional<Array>& neginf = {});

struct Tolerance {
  Array rtol = 1e-5;
  Array atol = 1e-8;
  bool equal_nan = false;
};
Array isclose(const Array& a, const Array& b, const Tolerance& tolerance = {});

}  // namespace outboard
