#include "transform/peel_edges.hpp"

#include "helpers/program.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

Outcome<PeeledEdges> with_edges_peeled(const Program& program) {
  return peel_edges(program, all_loops(program.body)[0]);
}

TEST(PeelEdges, OnlyTheEndsOfARowTestTheirIndices) {
  const Program before = over_lists("loop", R"(for i in 0..n parallel {
    a[i] = select(0 <= i - 2, b[max(i - 2, 0)], f64(0)) + select(0 <= i - 1, b[max(i - 1, 0)], f64(0))
           + select(i + 1 < n, b[min(i + 1, n - 1)], f64(0)) })");
  const auto after = with_edges_peeled(before);
  EXPECT_EQ(after->rims.size(), 2);
  EXPECT_EQ(occurrences(after->program, "b[i_1 - 2] + b[i_1 - 1] + b[i_1 + 1]"), 1);
  for (const double n : {1, 2, 3, 4, 9}) EXPECT_TRUE(keeps_values(before, after->program, {n}));
}

TEST(PeelEdges, KeepsAConditionThatTheDataDecide) {
  const Program before = over_lists("loop", R"(for i in 0..n parallel {
    a[i] = select(0 <= i - 1 && b[i] < f64(0), b[max(i - 1, 0)], f64(7)) })");
  const auto after = with_edges_peeled(before);
  EXPECT_EQ(after->rims.size(), 1);
  EXPECT_EQ(occurrences(after->program, "select(b[i_1] < f64(0), b[i_1 - 1], f64(7))"), 1);
  for (const double n : {1, 9}) EXPECT_TRUE(keeps_values(before, after->program, {n}));
}

TEST(PeelEdges, RefusesALoopWhoseLoadsStayInside) {
  const Program program = over_lists("loop", "for i in 0..n parallel { a[i] = b[n - 1 - i] }");
  EXPECT_EQ(with_edges_peeled(program).refusal().reason, "no load of loop i leaves its row");
}

}  // namespace
}  // namespace outboard::transform
