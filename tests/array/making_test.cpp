#include <gtest/gtest.h>

#include "array/cases.hpp"

namespace outboard::test {
namespace {

using enum DType;
using Kind = Error::Kind;

TEST(Making, Values) {
  const Array row = elements<float>({1, 2, 3});
  expect_cases([&] {
    const std::vector<Array> grid = meshgrid({row, arange(2)});
    return Cases{
        {zeros({2, 0}), float64, {2, 0}, {}},
        {ones({}, complex64), complex64, {}, {1, 0}},
        {full({2, 3}, row), float32, {2, 3}, {1, 2, 3, 1, 2, 3}},
        {full_like(row, 2.9, {.dtype = int8}), int8, {3}, {2, 2, 2}},
        {array_of({1, astype(2, float32)}), float64, {2}, {1, 2}},
        {arange(5, -1, -2), int64, {3}, {5, 3, 1}},
        {arange(0, 1, 0.4), float64, {3}, {0, 0.4, 0.8}},
        {linspace(1, 2, 3), float64, {3}, {1, 1.5, 2}},
        {linspace(0, row, 2, {.endpoint = false, .axis = 1}),
         float32,
         {3, 2},
         {0, 0.5, 0, 1, 0, 1.5}},
        {logspace(0, 2, 3), float64, {3}, {1, 10, 100}},
        {grid[0], float32, {2, 3}, {1, 2, 3, 1, 2, 3}},
        {grid[1], int64, {2, 3}, {0, 0, 0, 1, 1, 1}},
        {mgrid({Slice(1, 3), Slice(0, 1, std::complex(0.0, 2.0))}),
         float64,
         {2, 2, 2},
         {1, 1, 2, 2, 0, 1, 0, 1}},
        {eye(2, 3, 1, int32), int32, {2, 3}, {0, 1, 0, 0, 0, 1}},
        {tri(2), float64, {2, 2}, {1, 0, 1, 1}},
        {triu_indices(3, 1)[1], int64, {3}, {1, 2, 2}},
    };
  });
}

TEST(Making, CopiesOnlyWhereNumPyDoes) {
  expect_cases([] {
    const Array a = zeros({2, 2}, float64, Order::fortran);
    asarray(a, float64, Order::fortran)[{0, 0}] = 1;
    asarray(a, {}, Order::c)[{0, 1}] = 2;
    asarray(a, float32)[{1, 0}] = 3;
    copy(a)[{1, 1}] = 4;
    return Cases{{a, float64, {2, 2}, {1, 0, 0, 0}}};
  });
}

TEST(Making, ResultsKeepTheOrderInMemory) {
  using Strides = std::vector<std::int64_t>;
  const Array a = transpose(elements<double>({1, 2, 3, 4, 5, 6}, {{2, 3}}));
  const std::vector<Array> results{a * a[0], empty_like(a), copy(a, Order::c), a + ones({3, 2})};
  EXPECT_EQ(results[0].expose().strides, (Strides{8, 24}));
  EXPECT_EQ(results[1].expose().strides, (Strides{8, 24}));
  EXPECT_EQ(results[2].expose().strides, (Strides{16, 8}));
  EXPECT_EQ(results[3].expose().strides, (Strides{16, 8}));
}

TEST(Making, Errors) {
  expect_error(Kind::value, "negative", [] { zeros({2, -1}); });
  expect_error(Kind::type, "integer", [] { zeros({2.0}); });
  expect_error(Kind::zero_division, "the step is zero", [] { arange(0, 3, 0); });
  expect_error(Kind::overflow, "out of bounds for uint8", [] { full({2}, -1, uint8); });
  expect_error(Kind::value, "shapes (2,) and (3,)", [] { array_of({empty({2}), empty({3})}); });
  expect_error(Kind::type, "same_kind", [] { copyto(empty({2}, int32), 0.5); });
}

}  // namespace
}  // namespace outboard::test
