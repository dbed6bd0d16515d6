#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "array/cases.hpp"

namespace outboard::test {
namespace {

using enum DType;
using Kind = Error::Kind;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

TEST(Reducing, AlongAxes) {
  const Array a = elements<std::uint8_t>({200, 1, 200, 100, 5, 0}, {{2, 3}});
  const Array gaps = elements<double>({3, not_a_number, 1, not_a_number});
  expect_cases([&] {
    return Cases{
        {sum(a), uint64, {}, {506}},
        {sum(a, {.axis = 0, .keepdims = true, .dtype = uint8}), uint8, {1, 3}, {44, 6, 200}},
        {sum(a, {.axis = {1, 0}, .initial = 10, .where = a < 100}), uint64, {}, {16}},
        {prod(a[Slice(0, 0)], {.axis = 0}), uint64, {3}, {1, 1, 1}},
        {min(a, {.axis = -1}), uint8, {2}, {1, 0}},
        {all(a, {.axis = 1}), boolean, {2}, {1, 0}},
        {mean(a, {.axis = 0}), float64, {3}, {150, 3, 100}},
        {var(a, {.axis = 0}, 1), float64, {3}, {5000, 8, 20000}},
        {average(a, {.axis = 0}, array_of({3, 1})), float64, {3}, {175, 2, 150}},
        {argmax(a, {.axis = 1}), int64, {2}, {0, 0}},
        {argmin(transpose(a)), int64, {}, {5}},
        {max(gaps), float64, {}, {not_a_number}},
        {argmin(gaps), int64, {}, {1}},
        {nanmin(gaps), float64, {}, {1}},
        {nanstd(gaps), float64, {}, {1}},
        {Ufunc("subtract").reduce(a, {.axis = 1}), uint8, {2}, {255, 95}},
        {cumsum(a, {.axis = 1}), uint64, {2, 3}, {200, 201, 401, 100, 105, 105}},
        {argwhere(a > 100), int64, {2, 2}, {0, 0, 0, 2}},
    };
  });
}

TEST(Reducing, NeighboursAndBins) {
  const Array x = elements<double>({0, 1, 3, 4});
  const Array counts = elements<std::int32_t>({1, 3, 1});
  expect_cases([&] {
    const auto [heights, edges] = histogram(x, {.bins = 4});
    return Cases{
        {diff(x * x, {.n = 2}), float64, {2}, {7, -1}},
        {gradient(x * x + x, {.spacing = {x}, .edge_order = 2})[0], float64, {4}, {1, 3, 7, 9}},
        {trapezoid(x, x), float64, {}, {8}},
        {cross(counts, array_of({0, 0, 2})), int64, {3}, {6, -2, 0}},
        {convolve(counts, x, Overlap::same), float64, {4}, {1, 6, 14, 15}},
        {correlate(x, counts), float64, {2}, {6, 14}},
        {heights, int64, {4}, {1, 1, 0, 2}},
        {edges, float64, {5}, {0, 1, 2, 3, 4}},
        {histogram(x, {.bins = array_of({0, 1, 3}), .weights = x}).first, float64, {2}, {0, 4}},
        {bincount(counts), int64, {4}, {0, 2, 0, 1}},
        {searchsorted(x, counts, Side::right), int64, {3}, {2, 3, 2}},
        {interp(array_of({-1, 2, 4}), x, x * x), float64, {3}, {0, 5, 16}},
    };
  });
}

TEST(Reducing, Errors) {
  const Array a = elements<double>({}, {{0, 3}});
  expect_error(Kind::value, "max: it has no identity", [&] { max(a, {.axis = 0}); });
  expect_error(Kind::axis, "axis 2 is out of bounds", [&] { sum(a, {.axis = 2}); });
  expect_error(Kind::value, "axis 1 is repeated", [&] { sum(a, {.axis = {1, -1}}); });
  expect_error(Kind::value, "one axis at a time", [&] { Ufunc("divide").reduce(a, {}); });
  expect_error(Kind::value, "out has shape (2,)", [&] { sum(a, {.axis = 0, .out = empty({2})}); });
  expect_error(Kind::value, "bins must be positive", [&] { histogram(a, {.bins = 0}); });
}

}  // namespace
}  // namespace outboard::test
