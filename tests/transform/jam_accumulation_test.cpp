#include "transform/jam_accumulation.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program accumulating(const char* store) {
  return over_lists("loop",
                    fmt::format("for i in 0..n {{ for j in 0..n parallel {{ {} }} }}", store));
}

TEST(JamAccumulation, TakesSeveralTermsInTheirOrder) {
  const Program before = accumulating("a[j] add= m[i, j] * b[i]");
  const Program after = *jam_accumulation(before, named(before, "i"), 4);
  EXPECT_EQ(occurrences(after, "m[i + 3, j]"), 1);
  for (const double n : {3, 11}) EXPECT_TRUE(keeps_values(before, after, {n}));
}

TEST(JamAccumulation, RefusesTermsThatUseTheTotal) {
  const Program program = accumulating("a[j] add= m[i, j] * a[j]");
  EXPECT_THAT(refusal_of(jam_accumulation(program, named(program, "i"), 4)),
              HasSubstr("do not just add"));
}

}  // namespace
}  // namespace outboard::transform
