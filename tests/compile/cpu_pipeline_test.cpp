// That the optimisations happen, in the right places, and that the values survive them.

#include "compile/cpu_pipeline.hpp"

#include "analysis/effects.hpp"
#include "compile/shot.hpp"
#include "ir/printer.hpp"
#include "ir/traverse.hpp"

namespace outboard::compile {
namespace {

using namespace ir;
using namespace test;
using testing::Contains;
using testing::IsEmpty;
using testing::SizeIs;

std::vector<For> loops_of_kind(const Body& body, LoopKind kind) {
  std::vector<For> found;
  for_each_stmt(body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (loop != nullptr && loop->kind == kind) found.push_back(*loop);
  });
  return found;
}

/// Operators on reals, counted as the C compiler meets them.
int count(const Body& body, OpCode code) {
  int found = 0;
  for_each_stmt(body, [&](const Stmt& stmt) {
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (node.operands_of(code) != nullptr && is_real(node.type())) ++found;
    });
  });
  return found;
}

std::int64_t stores_in(const Body& body) {
  return std::ranges::count_if(body, [](const Stmt& stmt) { return stmt.as<Store>() != nullptr; });
}

TEST(CpuPipeline, TilesAShotInTimeWithItsPointsInside) {
  const Program before = shot("f32");
  const Program after = optimize_for_cpu(before, avx512);
  const std::vector<For> tasks = loops_of_kind(after.body, LoopKind::pipelined);
  ASSERT_THAT(tasks, SizeIs(1));
  EXPECT_THAT(analysis::effects(tasks[0].body).written(), Contains(named(before, "traces")));
  const auto uses_wavelet = [&](const analysis::Access& access) {
    return access.buffer == named(before, "wavelet");
  };
  EXPECT_TRUE(std::ranges::any_of(analysis::effects(tasks[0].body).accesses, uses_wavelet));
  EXPECT_TRUE(keeps_values(before, after, shot_scalars, 1e-5));
}

TEST(CpuPipeline, SharesEachStepAmongThreadsIfNotTiledInTime) {
  const Program before = shot("f32");
  const Program tiled = optimize_for_cpu(before, avx2);
  const Program untiled = optimize_for_cpu(before, avx2, {.tile_in_time = false});
  EXPECT_THAT(loops_of_kind(untiled.body, LoopKind::pipelined), IsEmpty());
  const std::vector<For> threaded = loops_of_kind(untiled.body, LoopKind::threaded);
  ASSERT_FALSE(threaded.empty());
  EXPECT_FALSE(loops_of_kind(threaded[0].body, LoopKind::vector).empty());
  EXPECT_TRUE(keeps_values(tiled, untiled, shot_scalars));
}

TEST(CpuPipeline, FillsTheMachinesVectors) {
  const std::tuple<Machine, const char*, int> cases[]{{avx512, "f32", 16},
                                                      {avx512, "f64", 8},
                                                      {avx2, "f32", 8},
                                                      {neon, "f32", 4},
                                                      {neon, "f64", 2}};
  for (const auto& [machine, type, lanes] : cases) {
    const Program after = optimize_for_cpu(shot(type), machine);
    const For row = loops_of_kind(after.body, LoopKind::vector).at(0);
    EXPECT_EQ(row.lanes.count, lanes);
    EXPECT_TRUE(row.lanes.masked);
    EXPECT_TRUE(compiles_faithfully(after, shot_scalars));
  }
}

TEST(CpuPipeline, JamsAsManyPlanesAsTheRegistersHold) {
  for (const auto& [machine, planes] : {std::pair{avx512, 4}, std::pair{avx2, 4}}) {
    const Program after = optimize_for_cpu(shot("f32"), machine);
    EXPECT_EQ(stores_in(loops_of_kind(after.body, LoopKind::vector).at(0).body), planes);
  }
  const Program cramped = optimize_for_cpu(shot("f32"), {.vector_registers = 12});
  EXPECT_EQ(stores_in(loops_of_kind(cramped.body, LoopKind::vector).at(0).body), 2);
}

TEST(CpuPipeline, LeavesOneDivisionAndFewProductsForEachPoint) {
  const Program after = optimize_for_cpu(shot("f32"), avx512);
  const Body point = loops_of_kind(after.body, LoopKind::vector).back().body;
  ASSERT_EQ(stores_in(point), 1);
  EXPECT_EQ(count(point, OpCode::div), 1);
  EXPECT_GT(count(point, OpCode::fma), 0);
  // One for each of the four distinct weights, where the program has fourteen.
  EXPECT_LE(count(point, OpCode::mul) + count(point, OpCode::fma), 4);
}

Program steps_of(const char* body) {
  return well_formed(fmt::format(R"(program array real scalar n: i64
    buffer a: f32[2, n, 20] strides(4096, 32, 1) halo(0, 4, 4) aligned(16) ring(2)
    buffer b: f32[2, n, 20] strides(4096, 32, 1) halo(0, 4, 4) aligned(16) ring(2)
    buffer c: f32[n, 20] strides(32, 1) halo(4, 4) aligned(16)
    do {{ for t in 0..5 {{ {} }} }})",
                                 body));
}

TEST(CpuPipeline, HoistsCostlyInvariantsButNotCheapOnes) {
  const Program costly =
      steps_of("map (x in 0..n, y in 0..20) a[t + 1, x, y] = a[t, x - 1, y] * sin(c[x, y])");
  const Program after = optimize_for_cpu(costly, avx2);
  EXPECT_EQ(count(loops_of_kind(after.body, LoopKind::pipelined).at(0).body, OpCode::sin), 0);
  EXPECT_GT(count(after.body, OpCode::sin), 0);
  EXPECT_TRUE(keeps_values(costly, after, {9}, 1e-6));

  const Program cheap = steps_of(
      "map (x in 0..n, y in 0..20) a[t + 1, x, y] = a[t, x - 1, y] * (c[x, y] + c[x + 1, y])");
  EXPECT_EQ(occurrences(optimize_for_cpu(cheap, avx2), "alloc invariant"), 0);
}

TEST(CpuPipeline, FusesTheSweepsOfASystem) {
  const Program before = steps_of(R"(
    map (x in 0..n, y in 0..20) a[t + 1, x, y] = a[t, x, y] + c[x, y + 1]
    map (i in 0..n, j in 0..20) b[t + 1, i, j] = b[t, i, j] + c[i - 1, j] * a[t + 1, i, j])");
  const Program after = optimize_for_cpu(before, avx2);
  const For row = loops_of_kind(after.body, LoopKind::vector).at(0);
  EXPECT_THAT(analysis::effects(row.body).written(), SizeIs(2));
  EXPECT_TRUE(keeps_values(before, after, {9}, 1e-6));
}

TEST(CpuPipeline, DoesNotTileAStepThatReachesAcrossTheGrid) {
  const Program before =
      steps_of("map (x in 0..n, y in 0..20) a[t + 1, x, y] = a[t, n - 1 - x, y]");
  const Program after = optimize_for_cpu(before, avx2);
  EXPECT_THAT(loops_of_kind(after.body, LoopKind::pipelined), IsEmpty());
  EXPECT_TRUE(keeps_values(before, after, {9}));
}

TEST(CpuPipeline, GivesTheSameTextEachTime) {
  EXPECT_EQ(c_text(optimize_for_cpu(shot("f32"), avx512)),
            c_text(optimize_for_cpu(shot("f32"), avx512)));
}

}  // namespace
}  // namespace outboard::compile
