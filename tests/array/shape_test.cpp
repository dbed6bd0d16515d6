#include <gtest/gtest.h>

#include "array/cases.hpp"

namespace outboard::test {
namespace {

using enum DType;
using Kind = Error::Kind;

TEST(Shape, Values) {
  const Array a = elements<std::int32_t>({1, 2, 3, 4, 5, 6}, {{2, 3}});
  expect_cases([&] {
    const Array row = a[0];
    return Cases{
        {moveaxis(expand_dims(a, 0), {0, 1}, {1, 2}), int32, {3, 1, 2}, {1, 4, 2, 5, 3, 6}},
        {rot90(a), int32, {3, 2}, {3, 6, 2, 5, 1, 4}},
        {diagonal(a, 1), int32, {2}, {2, 6}},
        {diag(a[{Slice(), 0}], -1), int32, {3, 3}, {0, 0, 0, 1, 0, 0, 0, 4, 0}},
        {triu(a, 1), int32, {2, 3}, {0, 2, 3, 0, 0, 6}},
        {array_split(row, 2)[0], int32, {2}, {1, 2}},
        {vstack({row * 0.5, a}), float64, {3, 3}, {0.5, 1, 1.5, 1, 2, 3, 4, 5, 6}},
        {stack({row, -row}, {.axis = 1}), int32, {3, 2}, {1, -1, 2, -2, 3, -3}},
        {roll(a, {1, -4}, {0, 1}), int32, {2, 3}, {5, 6, 4, 2, 3, 1}},
        {roll(a, {1}), int32, {2, 3}, {6, 1, 2, 3, 4, 5}},
        {repeat(row, 2), int32, {6}, {1, 1, 2, 2, 3, 3}},
        {repeat(a, array_of({0, 2}), 0), int32, {2, 3}, {4, 5, 6, 4, 5, 6}},
        {tile(row, {1, 2}), int32, {1, 6}, {1, 2, 3, 1, 2, 3}},
        {pad(a, {{1, 0}, {0, 1}}, PadMode::constant, {{7, 8}}),
         int32,
         {3, 4},
         {7, 7, 7, 8, 1, 2, 3, 8, 4, 5, 6, 8}},
        {pad(row, {{4, 1}}, PadMode::reflect), int32, {8}, {1, 2, 3, 2, 1, 2, 3, 2}},
        {pad(row, {{1, 4}}, PadMode::wrap), int32, {8}, {3, 1, 2, 3, 1, 2, 3, 1}},
        {take(a, array_of({-1, 0}), 1), int32, {2, 2}, {3, 1, 6, 4}},
    };
  });
}

TEST(Shape, ViewsShareTheirElements) {
  expect_cases([] {
    const Array a = zeros({3, 3}, int8);
    fill_diagonal(a, 1);
    transpose(a)[{0, 1}] = 2;
    fliplr(a)[{0, 0}] = 3;
    ravel(a)[7] = 4;
    split(a, 3)[1][{0, 2}] = 5;
    // These are copies.
    flatten(a)[0] = 9;
    ravel(transpose(a))[0] = 9;
    ravel(a[{Slice(), 0}])[0] = 9;
    return Cases{{a, int8, {3, 3}, {1, 0, 3, 2, 1, 5, 0, 4, 1}}};
  });
}

TEST(Shape, Errors) {
  const Array a = elements<double>({1, 2, 3, 4, 5, 6}, {{2, 3}});
  expect_error(Kind::value, "read-only", [&] { diagonal(a)[0] = 1; });
  expect_error(Kind::value, "has shape (3, 2)", [&] { concatenate({a, transpose(a)}); });
  expect_error(Kind::value, "axis 0 has length 2", [&] { squeeze(a, 0); });
  expect_error(Kind::axis, "swapaxes: axis -3", [&] { swapaxes(a, 0, -3); });
  expect_error(Kind::value, "2 equal parts", [&] { split(a, 2, 1); });
  expect_error(Kind::index, "out of bounds", [&] { take(a, 6); });
}

}  // namespace
}  // namespace outboard::test
