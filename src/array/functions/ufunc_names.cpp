#include "outboard/array/elementwise.hpp"

// The operators and the names that C++ has for the rows of the ufunc table.

namespace outboard {
namespace {

Array operate(std::string_view name, const Array& a, const Array& b) {
  return Ufunc(name).as_operator({a, b});
}

Array& update(std::string_view name, Array& target, const Array& value) {
  Ufunc(name).in_place(target, value);
  return target;
}

}  // namespace

Array operator+(const Array& a) { return Ufunc("positive").as_operator({a}); }
Array operator-(const Array& a) { return Ufunc("negative").as_operator({a}); }
Array operator~(const Array& a) { return Ufunc("invert").as_operator({a}); }
Array operator!(const Array& a) { return Ufunc("logical_not").as_operator({a}); }

Array operator+(const Array& a, const Array& b) { return operate("add", a, b); }
Array operator-(const Array& a, const Array& b) { return operate("subtract", a, b); }
Array operator*(const Array& a, const Array& b) { return operate("multiply", a, b); }
Array operator/(const Array& a, const Array& b) { return operate("divide", a, b); }
Array operator%(const Array& a, const Array& b) { return operate("remainder", a, b); }
Array operator&(const Array& a, const Array& b) { return operate("bitwise_and", a, b); }
Array operator|(const Array& a, const Array& b) { return operate("bitwise_or", a, b); }
Array operator^(const Array& a, const Array& b) { return operate("bitwise_xor", a, b); }
Array operator<<(const Array& a, const Array& b) { return operate("left_shift", a, b); }
Array operator>>(const Array& a, const Array& b) { return operate("right_shift", a, b); }
Array operator==(const Array& a, const Array& b) { return operate("equal", a, b); }
Array operator!=(const Array& a, const Array& b) { return operate("not_equal", a, b); }
Array operator<(const Array& a, const Array& b) { return operate("less", a, b); }
Array operator<=(const Array& a, const Array& b) { return operate("less_equal", a, b); }
Array operator>(const Array& a, const Array& b) { return operate("greater", a, b); }
Array operator>=(const Array& a, const Array& b) { return operate("greater_equal", a, b); }

Array& operator+=(Array& target, const Array& value) { return update("add", target, value); }
Array& operator-=(Array& target, const Array& value) { return update("subtract", target, value); }
Array& operator*=(Array& target, const Array& value) { return update("multiply", target, value); }
Array& operator/=(Array& target, const Array& value) { return update("divide", target, value); }
Array& operator%=(Array& target, const Array& value) { return update("remainder", target, value); }
Array& operator&=(Array& target, const Array& value) {
  return update("bitwise_and", target, value);
}
Array& operator|=(Array& target, const Array& value) { return update("bitwise_or", target, value); }
Array& operator^=(Array& target, const Array& value) {
  return update("bitwise_xor", target, value);
}
Array& operator<<=(Array& target, const Array& value) {
  return update("left_shift", target, value);
}
Array& operator>>=(Array& target, const Array& value) {
  return update("right_shift", target, value);
}

Array abs(const Array& x) { return Ufunc("abs")({x}); }
Array fabs(const Array& x) { return Ufunc("fabs")({x}); }
Array sign(const Array& x) { return Ufunc("sign")({x}); }
Array signbit(const Array& x) { return Ufunc("signbit")({x}); }
Array conj(const Array& x) { return Ufunc("conj")({x}); }
Array square(const Array& x) { return Ufunc("square")({x}); }
Array reciprocal(const Array& x) { return Ufunc("reciprocal")({x}); }
Array sqrt(const Array& x) { return Ufunc("sqrt")({x}); }
Array cbrt(const Array& x) { return Ufunc("cbrt")({x}); }
Array exp(const Array& x) { return Ufunc("exp")({x}); }
Array exp2(const Array& x) { return Ufunc("exp2")({x}); }
Array expm1(const Array& x) { return Ufunc("expm1")({x}); }
Array log(const Array& x) { return Ufunc("log")({x}); }
Array log2(const Array& x) { return Ufunc("log2")({x}); }
Array log10(const Array& x) { return Ufunc("log10")({x}); }
Array log1p(const Array& x) { return Ufunc("log1p")({x}); }
Array sin(const Array& x) { return Ufunc("sin")({x}); }
Array cos(const Array& x) { return Ufunc("cos")({x}); }
Array tan(const Array& x) { return Ufunc("tan")({x}); }
Array arcsin(const Array& x) { return Ufunc("arcsin")({x}); }
Array arccos(const Array& x) { return Ufunc("arccos")({x}); }
Array arctan(const Array& x) { return Ufunc("arctan")({x}); }
Array sinh(const Array& x) { return Ufunc("sinh")({x}); }
Array cosh(const Array& x) { return Ufunc("cosh")({x}); }
Array tanh(const Array& x) { return Ufunc("tanh")({x}); }
Array arcsinh(const Array& x) { return Ufunc("arcsinh")({x}); }
Array arccosh(const Array& x) { return Ufunc("arccosh")({x}); }
Array arctanh(const Array& x) { return Ufunc("arctanh")({x}); }
Array deg2rad(const Array& x) { return Ufunc("deg2rad")({x}); }
Array rad2deg(const Array& x) { return Ufunc("rad2deg")({x}); }
Array floor(const Array& x) { return Ufunc("floor")({x}); }
Array ceil(const Array& x) { return Ufunc("ceil")({x}); }
Array trunc(const Array& x) { return Ufunc("trunc")({x}); }
Array rint(const Array& x) { return Ufunc("rint")({x}); }
Array isnan(const Array& x) { return Ufunc("isnan")({x}); }
Array isinf(const Array& x) { return Ufunc("isinf")({x}); }
Array isfinite(const Array& x) { return Ufunc("isfinite")({x}); }
Array logical_not(const Array& x) { return Ufunc("logical_not")({x}); }

Array floor_divide(const Array& a, const Array& b) { return Ufunc("floor_divide")({a, b}); }
Array fmod(const Array& a, const Array& b) { return Ufunc("fmod")({a, b}); }
Array power(const Array& a, const Array& b) { return Ufunc("power")({a, b}); }
Array float_power(const Array& a, const Array& b) { return Ufunc("float_power")({a, b}); }
Array minimum(const Array& a, const Array& b) { return Ufunc("minimum")({a, b}); }
Array maximum(const Array& a, const Array& b) { return Ufunc("maximum")({a, b}); }
Array fmin(const Array& a, const Array& b) { return Ufunc("fmin")({a, b}); }
Array fmax(const Array& a, const Array& b) { return Ufunc("fmax")({a, b}); }
Array arctan2(const Array& a, const Array& b) { return Ufunc("arctan2")({a, b}); }
Array hypot(const Array& a, const Array& b) { return Ufunc("hypot")({a, b}); }
Array copysign(const Array& a, const Array& b) { return Ufunc("copysign")({a, b}); }
Array nextafter(const Array& a, const Array& b) { return Ufunc("nextafter")({a, b}); }
Array heaviside(const Array& a, const Array& b) { return Ufunc("heaviside")({a, b}); }
Array logaddexp(const Array& a, const Array& b) { return Ufunc("logaddexp")({a, b}); }
Array logaddexp2(const Array& a, const Array& b) { return Ufunc("logaddexp2")({a, b}); }
Array logical_and(const Array& a, const Array& b) { return Ufunc("logical_and")({a, b}); }
Array logical_or(const Array& a, const Array& b) { return Ufunc("logical_or")({a, b}); }
Array logical_xor(const Array& a, const Array& b) { return Ufunc("logical_xor")({a, b}); }

}  // namespace outboard
