#pragma once

#include "array/build.hpp"

// Functions of complex elements, with C's branch cuts: the sign of a zero picks the side.

namespace outboard::array {

Number complex_sign(const Number& z);
Number complex_sqrt(const Number& z);
Number complex_power(const Number& base, const Number& exponent);

Number complex_exp(const Number& z);
Number complex_exp2(const Number& z);
Number complex_expm1(const Number& z);
Number complex_log(const Number& z);
Number complex_log2(const Number& z);
Number complex_log10(const Number& z);
Number complex_log1p(const Number& z);

Number complex_sin(const Number& z);
Number complex_cos(const Number& z);
Number complex_tan(const Number& z);
Number complex_asin(const Number& z);
Number complex_acos(const Number& z);
Number complex_atan(const Number& z);

Number complex_sinh(const Number& z);
Number complex_cosh(const Number& z);
Number complex_tanh(const Number& z);
Number complex_asinh(const Number& z);
Number complex_acosh(const Number& z);
Number complex_atanh(const Number& z);

}  // namespace outboard::array
