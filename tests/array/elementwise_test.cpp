#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "array/cases.hpp"
#include "array/functions/python_numbers.hpp"

namespace outboard::test {
namespace {

using enum DType;
using Kind = Error::Kind;
using Complex = std::complex<double>;
namespace python = array::python;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();

TEST(Elementwise, TypesPromoteAsInNumPy) {
  EXPECT_EQ(promote_types(int8, uint8), int16);
  EXPECT_EQ(promote_types(int64, uint64), float64);
  EXPECT_EQ(promote_types(int16, float32), float32);
  EXPECT_EQ(promote_types(int32, complex64), complex128);
  EXPECT_EQ(result_type({astype(1, uint8), 300}), uint8);
  EXPECT_EQ(result_type({astype(1, uint8), 0.5}), float64);
  EXPECT_EQ(result_type({astype(1, float32), Complex(0, 1)}), complex64);
  EXPECT_EQ(result_type({astype(1, int16), astype(1, uint16), astype(1, float32)}), float32);
}

TEST(Elementwise, Values) {
  const Array bytes = elements<std::int8_t>({-7, 7, 100});
  const Array reals = elements<float>({-7.5, 0, 4});
  const Array large = elements<std::uint64_t>({0, 1ULL << 63});
  const Array z = elements<Complex>({{3e200, 4e200}, {-4, 0}});
  expect_cases([&] {
    return Cases{
        {bytes + 100, int8, {3}, {93, 107, -56}},
        {floor_divide(bytes, 2), int8, {3}, {-4, 3, 50}},
        {bytes % -3, int8, {3}, {-1, -2, -2}},
        {floor_divide(bytes, 0), int8, {3}, {0, 0, 0}},
        {bytes / 1000, float64, {3}, {-0.007, 0.007, 0.1}},
        {bytes < 1000, boolean, {3}, {1, 1, 1}},
        {large > elements<std::int64_t>({-1, highest}), boolean, {2}, {1, 1}},
        {reals * 0.5, float32, {3}, {-3.75, 0, 2}},
        {floor_divide(reals, 2), float32, {3}, {-4, 0, 2}},
        {reals % 2, float32, {3}, {0.5, 0, 0}},
        {power(reals, -1.5), float32, {3}, {nan, infinity, 0.125}},
        {maximum(sqrt(reals), 1), float32, {3}, {nan, 1, 2}},
        {fmax(sqrt(reals), 1), float32, {3}, {1, 1, 2}},
        {where(reals < 0, bytes, 0.5), float64, {3}, {-7, 0.5, 0.5}},
        {clip(bytes, -1000, 8), int8, {3}, {-7, 7, 8}},
        {round(reals), float32, {3}, {-8, 0, 4}},
        {abs(z), float64, {2}, {5e200, 4}},
        {sqrt(z), complex128, {2}, {2e100, 1e100, 0, 2}},
        {z / Complex(0, 1e200), complex128, {2}, {4, -3, 0, 4e-200}},
        {angle(z), float64, {2}, {std::atan2(4, 3), std::numbers::pi}},
        {Ufunc("subtract").outer(large > 0, bytes), int8, {2, 3}, {7, -7, -100, 8, -6, -99}},
    };
  });
}

TEST(Elementwise, UpdatesInPlace) {
  expect_cases([] {
    const Array a = arange(4.0);
    a[Slice(1, {})] += a[Slice({}, -1)];
    const Array b = arange(4);
    Ufunc("multiply")({b, 10}, {.out = b, .where = b > 1});
    const Array twice = array_of({0, -1, 0});
    const Array sums = zeros({2});
    Ufunc("add").at(sums, {twice}, 1.5);
    const Array halves = full({2}, 8);
    Ufunc("floor_divide").at(halves, {twice}, 2);
    const Array z = ones({1}, complex64);
    imag(z)[0] = 2;
    return Cases{{a, float64, {4}, {0, 1, 3, 5}},
                 {b, int64, {4}, {0, 1, 20, 30}},
                 {sums, float64, {2}, {3, 1.5}},
                 {halves, int64, {2}, {2, 4}},
                 {z, complex64, {1}, {1, 2}}};
  });
}

TEST(Elementwise, Errors) {
  Array bytes = elements<std::int8_t>({1, 2});
  expect_error(Kind::overflow, "300 is out of bounds for int8", [&] { bytes + 300; });
  expect_error(Kind::type, "cannot cast float64 to int8", [&] { bytes += 0.5; });
  expect_error(Kind::value, "negative integer powers", [&] { power(bytes, -1); });
  expect_error(Kind::unsupported, "astype(float32)", [&] { sqrt(bytes); });
  expect_error(Kind::type, "not defined for bool", [&] { -(bytes > 0); });
  expect_error(Kind::value, "the output has shape (2,)", [&] { bytes += ones({2, 2}, int8); });
  expect_error(Kind::unsupported, "no ufunc", [] { return Ufunc("plus"); });
}

TEST(Elementwise, PlainNumbersFollowPython) {
  const auto raised = [](const Array& a, const Array& b) {
    return Ufunc("power").as_operator({a, b});
  };
  EXPECT_EQ((Array(true) + true).item<int>(), 2);
  EXPECT_EQ((Array(-7) % 3).item<int>(), 2);
  EXPECT_EQ(raised(2, -1).item<double>(), 0.5);
  EXPECT_EQ(raised(-2, 63).item<std::int64_t>(), -highest - 1);
  EXPECT_EQ((astype(1, float32) * (Array(1) / 3)).dtype(), float32);
  EXPECT_EQ(python::round(2.675, 2).item<double>(), 2.67);
  EXPECT_EQ(python::round(250, -2).item<int>(), 200);
  EXPECT_EQ(python::max({1, 2.5, nan}).item<double>(), 2.5);
  EXPECT_EQ(python::call_math("floor", {-0.5}).item<int>(), -1);
  EXPECT_EQ(python::call_math("isqrt", {highest}).item<std::int64_t>(), 3037000499);

  expect_error(Kind::zero_division, "by zero", [] { Array(1.0) / 0; });
  expect_error(Kind::overflow, "64 bits", [] { Array(highest) + 1; });
  expect_error(Kind::overflow, "64 bits", [] { Array(highest / 2) * -3; });
  expect_error(Kind::overflow, "64 bits", [&] { raised(2, 63); });
  expect_error(Kind::overflow, "64 bits", [] { Array(1) << 70; });
  expect_error(Kind::value, "math domain error", [] { python::call_math("log", {0}); });
  expect_error(Kind::overflow, "math range error", [] { python::call_math("exp", {1000}); });
  expect_error(Kind::value, "NaN", [] { python::to_int(nan); });
}

}  // namespace
}  // namespace outboard::test
