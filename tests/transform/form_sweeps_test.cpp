#include "transform/form_sweeps.hpp"

#include "helpers/program.hpp"
#include "transform/tile_in_time.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(FormSweeps, LetsEdgesBranchesAndTemporariesBeTiledInTime) {
  const Program before = over_lists("loop", R"(for t in 0..5 { alloc old: f64[n, n]
    for i in 0..n parallel { for j in 0..n parallel { old[i, j] = m[i, j] } }
    if floor_mod(t, 2) == 0 {
      for p in 1..n parallel { for q in 0..n parallel { m[p, q] = old[p - 1, q] + old[p, q] } }
      for k in 0..n parallel { m[0, k] = m[1, k] } }
    m[n - 1, 0] = a[t] })");
  const Symbol time = named(before, "t");
  EXPECT_FALSE(find_skewing(before, time, 1));
  const Program after = form_sweeps(before, time, 2, 1);
  EXPECT_TRUE(
      keeps_values(before, tile_in_time(after, *find_skewing(after, time, 1), {3, 2, 1}), {7}));
}

}  // namespace
}  // namespace outboard::transform
