#include "transform/hoist_loads.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(HoistLoads, LoadsOnceWhatCannotChangeOrBeOutOfBounds) {
  const std::pair<const char*, int> cases[]{{"for i in 0..n { a[i] = b[0] * c[i] }", 1},
                                            {"for i in 1..n parallel { a[i] = a[0] }", 1},
                                            {"for i in 0..n { a[i] = a[0] + c[i] }", 0},
                                            {"for i in 0..n { if 7 < n { a[i] = b[7] } }", 0}};
  for (const auto& [loop, lets] : cases) {
    const Program before = over_lists("loop", loop);
    const Program after = hoist_loads(before);
    EXPECT_EQ(occurrences(after, "let"), lets) << loop;
    for (const double n : {0, 5}) EXPECT_TRUE(keeps_values(before, after, {n}));
  }
}

}  // namespace
}  // namespace outboard::transform
