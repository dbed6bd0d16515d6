#include "support/rational.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "support/error.hpp"

namespace outboard {
namespace {

using Limits = std::numeric_limits<double>;

TEST(Rational, ArithmeticIsExactAndInLowestTerms) {
  const Rational third = Rational(1) / 3;
  EXPECT_EQ((third + Rational(1) / 6).str(), "1/2");
  EXPECT_EQ((third - 1).str(), "-2/3");
  EXPECT_EQ((third / -2 * 12).str(), "-2");
  EXPECT_EQ(abs(-third).str(), "1/3");
  const Rational least = std::numeric_limits<std::int64_t>::min();
  EXPECT_EQ((least * least).str(), "85070591730234615865843651857942052864");
  EXPECT_THROW(third / 0, InternalError);
}

TEST(Rational, ReadsFractions) {
  EXPECT_EQ(Rational::parse("-16/630")->str(), "-8/315");
  for (const char* text : {"", "1/0", "1/", "0.5", "x"})
    EXPECT_FALSE(Rational::parse(text)) << text;
}

TEST(Rational, HoldsEveryFiniteDouble) {
  EXPECT_EQ(Rational::from_double(0.1).str(), "3602879701896397/36028797018963968");
  for (const double value : {0.0, -0.1, Limits::max(), Limits::min(), -Limits::denorm_min()}) {
    EXPECT_EQ(Rational::from_double(value).to_double(), value);
  }
  EXPECT_THROW(Rational::from_double(Limits::infinity()), InternalError);
}

TEST(Rational, RoundsAsDivisionDoes) {
  for (int above = -40; above <= 40; ++above) {
    for (int below = 1; below <= 40; ++below) {
      EXPECT_EQ((Rational(above) / below).to_double(), double(above) / below);
    }
  }
}

TEST(Rational, RoundsTiesToEven) {
  const std::int64_t big = std::int64_t{1} << 53;
  EXPECT_EQ(Rational(big + 1).to_double(), 0x1p53);
  EXPECT_EQ(Rational(-big - 3).to_double(), -0x1p53 - 4);
  const Rational tiny = Rational::from_double(Limits::denorm_min());
  EXPECT_EQ((tiny / 2).to_double(), 0);
  EXPECT_EQ((tiny * 3 / 2).to_double(), 2 * Limits::denorm_min());
  EXPECT_TRUE(std::isinf((Rational::from_double(Limits::max()) * 2).to_double()));
}

}  // namespace
}  // namespace outboard
