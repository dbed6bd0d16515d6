#include "analysis/ranges.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "helpers/random_choices.hpp"
#include "ir/build.hpp"
#include "ir/printer.hpp"
#include "ir/traverse.hpp"

namespace outboard::analysis {
namespace {

using namespace ir;

const Symbol x("x", Type::i64);
const Symbol y("y", Type::i64);

TEST(Ranges, MatchEnumeration) {
  test::Choices choose(1);
  const Expr divisor = op(OpCode::abs, {y}) + 1;
  for (const Expr& index : {x + y, x - y, x * y, -x, min(x, y), max(x, 2 * y), op(OpCode::abs, {x}),
                            floor_div(x, divisor), floor_mod(x, divisor)}) {
    for (int trial = 0; trial < 40; ++trial) {
      const int a = choose.between(-6, 6);
      const int b = choose.between(-6, 6);
      const Intervals known{{x, {a, a + choose.between(0, 6)}}, {y, {b, b + choose.between(0, 6)}}};
      std::vector<std::int64_t> values;
      for (std::int64_t i = a; i <= known.at(x).high; ++i) {
        for (std::int64_t j = b; j <= known.at(y).high; ++j) {
          values.push_back(substitute(index, {{x, i}, {y, j}}).as_integer().value());
        }
      }
      const auto [low, high] = std::ranges::minmax(values);
      const Interval range = value_range(index, known).value();
      const bool loose = index.operands_of(OpCode::floor_mod) != nullptr;
      EXPECT_TRUE(loose ? range.low <= low && high <= range.high : range == (Interval{low, high}))
          << print(index);
    }
  }
}

TEST(Ranges, GiveUpRatherThanGuess) {
  const Intervals known{{x, {-1, std::int64_t{1} << 40}}};
  for (const Expr& index : {x + y, x * x, floor_div(8, x), load(Symbol("a", Type::i64), {x})}) {
    EXPECT_FALSE(value_range(index, known)) << print(index);
  }
}

}  // namespace
}  // namespace outboard::analysis
