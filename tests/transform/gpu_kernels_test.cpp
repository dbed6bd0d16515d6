#include "helpers/gpu_program.hpp"
#include "helpers/surroundings.hpp"
#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "transform/gpu/expand_allocations.hpp"
#include "transform/gpu/hoist_from_kernels.hpp"
#include "transform/gpu/map_to_blocks.hpp"
#include "transform/gpu/map_to_threads.hpp"
#include "transform/gpu/parallelize_scatter.hpp"
#include "transform/gpu/place_barriers.hpp"
#include "transform/gpu/recognize_copy.hpp"
#include "transform/gpu/split_off_partials.hpp"
#include "transform/gpu/split_off_recurrence.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

const Gpu narrow{.most_threads = 8};
constexpr double kernel_rounding = 1e-14;

TEST(MapToThreads, CoversEveryPointUnderEveryChoice) {
  for (const char* nest : {
           "for i in 1..n step 2 parallel { a[i] = b[i - 1] }",
           "for i in 1..n parallel { for j in 2..n parallel { m[i, j] add= a[i] * b[j] } }",
           "for i in 0..2 parallel { for j in 0..2 parallel { for k in 1..3 parallel {"
           "  for l in 0..n - 4 parallel { m[4 * i + 2 * j + k - 1, l + 1] add= a[l] } } } }",
           "for i in 0..n parallel { for j in 0..n parallel { check a[j] < f64(2), \"no\" "
           "  m[i, j] add= a[j] } }",
       }) {
    const Program before = over_lists("loop", nest);
    const Program after = *map_to_threads(before, named(before, "i"), narrow);
    EXPECT_EQ(occurrences(after, "parallel"), 0);
    for (std::size_t choice = 0; choice < 4; ++choice) {
      for (const double n : {0, 3, 11})
        EXPECT_TRUE(keeps_values(before, with_choice(after, choice), {n})) << nest;
    }
  }
}

TEST(MapToThreads, PutsTheLoopWithShortStridesAlongTheWarp) {
  const Program before =
      over_lists("loop", "for i in 0..n parallel { for j in 0..n parallel { m[j, i] = a[i] } }");
  EXPECT_EQ(occurrences(*map_to_threads(before, named(before, "i"), narrow),
                        "let i = shift_left(block_x"),
            1);
}

TEST(MapToThreads, CountsAnInnerLoopAsMovingWithItsStart) {
  const Program before = over_lists("loop", R"(for i in 0..n parallel { for p in 0..2 parallel {
    for k in p * n..min(p * n + 3, n) { m[p, i] add= m[k + 2, i] } } })");
  EXPECT_EQ(occurrences(*map_to_threads(before, named(before, "i"), narrow),
                        "let i = shift_left(block_x"),
            1);
}

TEST(MapToThreads, GivesAThreadMoreTurnsOnlyOnceTheDeviceIsFull) {
  const Gpu gpu{.units = 1, .most_threads = 2};
  for (const auto& [points, blocks] : {std::pair{6, 3}, {30, 4}, {70, 9}}) {
    const Program before =
        over_lists("loop", fmt::format("for i in 0..{} parallel {{ a[i] add= b[i] }}", points));
    const Program after = with_choice(*map_to_threads(before, named(before, "i"), gpu), 0);
    EXPECT_TRUE(keeps_values(before, after, {70}));
    const Tune& tune = *after.body[0].as<Tune>();
    const Expr count =
        substitute(tune.body[0].as<For>()->range.end,
                   {{tune.vars[0], tune.choices[0][0]}, {tune.vars[1], tune.choices[0][1]}});
    EXPECT_EQ(count.as_integer(), blocks);
  }
}

TEST(MapToThreads, RefusesWhatAThreadCannotHold) {
  const Program program =
      over_lists("loop", "for i in 0..n parallel { alloc t: f64[n] t[0] = a[i] b[i] = t[0] }");
  EXPECT_THAT(refusal_of(map_to_threads(program, named(program, "i"), narrow)),
              HasSubstr("t is too large"));
}

TEST(SplitOffRecurrence, RefusesPartsThatPassValuesThroughMemory) {
  const Program program = over_lists(
      "loop", "for r in 1..n { a[r] = a[r - 1] for i in 0..n parallel { m[r, i] = a[i] } }");
  EXPECT_THAT(refusal_of(split_off_recurrence(program, named(program, "r"))),
              HasSubstr("both parts of loop r use a"));
}

constexpr const char* normalised_rows = R"(for i in 0..n parallel {
  alloc s: f64[] s[] = f64(0)
  for j in 0..n { s[] add= abs(m[i, j]) }
  let total = s[]
  for k in 0..n parallel { m[i, k] = m[i, k] / total }
  a[i] = m[i, n - 1] })";

TEST(MapToBlocks, SharesRowsAndSumsThemInATree) {
  const Program before = over_lists("loop", normalised_rows);
  const Program after = place_barriers(*map_to_blocks(before, named(before, "i"), 8));
  EXPECT_EQ(occurrences(after, "tree: f64[8] space(shared)"), 1);
  EXPECT_EQ(occurrences(after, "step 8"), 2);
  for (const double n : {1, 7, 19}) EXPECT_TRUE(keeps_values(before, after, {n}, kernel_rounding));
}

TEST(MapToBlocks, SpreadsOverTwoLoopsInsideASerialOne) {
  const Program before = over_lists("loop", R"(for i in 0..1 parallel { for t in 0..3 {
    for j in 0..n { for k in 1..n { a[0] add= m[j, k] } }
    for p in 0..n parallel { for q in 0..n parallel { m[q, p] = m[q, p] * a[0] } } } })");
  const Program after = place_barriers(*map_to_blocks(before, named(before, "i"), 8));
  for (const double n : {1, 3, 10}) EXPECT_TRUE(keeps_values(before, after, {n}, 1e-12));
}

TEST(MapToBlocks, RefusesChecks) {
  const Program program = over_lists("loop", R"(for i in 0..n parallel {
    for j in 0..n parallel { check a[j] < f64(2), "no" m[i, j] = a[j] } })");
  EXPECT_THAT(refusal_of(map_to_blocks(program, named(program, "i"), 8)),
              HasSubstr("miss a barrier"));
}

TEST(PlaceBarriers, PlacesNoneThatCanBeSpared) {
  const Program rows = over_lists("loop", normalised_rows);
  const Program placed = place_barriers(*map_to_blocks(rows, named(rows, "i"), 8));
  ASSERT_EQ(occurrences(placed, "barrier"), 4);
  for (int spared = 0; spared < 4; ++spared) {
    Program broken = placed;
    int seen = 0;
    broken.body = rewrite(placed.body, [&](const Stmt& stmt) {
      return stmt.as<Barrier>() != nullptr && seen++ == spared ? Body() : Body{stmt};
    });
    EXPECT_THAT(
        message_of(Error::Kind::internal, [&] { interpreted(broken, State(broken, {11})); }),
        HasSubstr("no barrier between"));
  }
}

TEST(SplitOffPartials, CutsANestOfSums) {
  const Program before = over_lists("loop", R"(alloc s: f64[] alloc t: f64[] s[] = a[0] t[] = b[0]
    for i in 0..n { for j in 1..n { s[] add= m[i, j] t[] max= m[j, i] } }
    a[0] = s[] b[0] = t[])");
  for (const int pieces : {1, 4, 50}) {
    const Program after = split_off_partials(before, {}, named(before, "i"), pieces, 20)->program;
    EXPECT_EQ(occurrences(after, "parallel"), 3);
    for (const double n : {1, 2, 9}) EXPECT_TRUE(keeps_values(before, after, {n}, kernel_rounding));
  }
}

TEST(SplitOffPartials, CutsTheColumnsOfABox) {
  const Program before = over_lists("loop", R"(for j in 1..n parallel {
    let w = b[j] a[j] = c[j] for i in 0..n { a[j] add= w * m[i, j] } c[j] = a[j] })");
  const Program after =
      split_off_partials(before, named(before, "j"), named(before, "i"), 3, 1)->program;
  EXPECT_TRUE(keeps_values(before, after, {10}, kernel_rounding));
}

TEST(SplitOffPartials, RefusesTermsThatTheBoxWritesFirst) {
  const Program program = over_lists(
      "loop", "for j in 0..n parallel { m[0, j] = b[j] for i in 0..n { a[j] add= m[i, j] } }");
  EXPECT_THAT(
      refusal_of(split_off_partials(program, named(program, "j"), named(program, "i"), 3, 1)),
      HasSubstr("depends on what stands before it"));
}

TEST(ExpandAllocations, RunsInBatchesThatFit) {
  const Program before = over_lists("loop", R"(for i in 1..n parallel { alloc t: f64[n]
    for j in 0..n parallel { t[j] = m[i, j] } for k in 0..n parallel { m[i, k] = t[n - 1 - k] } })");
  for (const bool interleaved : {false, true}) {
    const Program after = *expand_allocations(before, named(before, "i"), interleaved, 300);
    EXPECT_EQ(occurrences(after, interleaved ? "f64[n, batch_length]" : "f64[batch_length, n]"), 1);
    for (const double n : {0, 11}) EXPECT_TRUE(keeps_values(before, after, {n}));
  }
}

TEST(ExpandAllocations, RefusesSizesThatVary) {
  const Program program =
      over_lists("loop", "for i in 0..n parallel { alloc t: f64[i + 1] t[0] = a[i] b[i] = t[0] }");
  EXPECT_THAT(refusal_of(expand_allocations(program, named(program, "i"), true, 300)),
              HasSubstr("differs between iterations"));
}

TEST(ParallelizeScatter, MakesAtomicOnlyWhatIterationsShare) {
  const Program before = over_lists(
      "loop", "for i in 0..n { a[cast(i64, abs(b[i]) * f64(3))] add= c[i] m[i, 0] add= c[i] }");
  const Program after = *accumulate_atomically(before, named(before, "i"), true);
  EXPECT_EQ(occurrences(after, "atomic"), 1);
  EXPECT_EQ(occurrences(after, "parallel"), 1);
  EXPECT_TRUE(keeps_values(before, after, {11}));
  EXPECT_THAT(refusal_of(accumulate_atomically(before, named(before, "i"), false)),
              HasSubstr("nothing that can be atomic"));
}

TEST(ParallelizeScatter, RefusesARecurrenceBesideTheScatter) {
  const Program program =
      over_lists("loop", "for i in 1..n { a[cast(i64, abs(b[i]))] add= c[i - 1] c[i] = b[i] }");
  EXPECT_THAT(refusal_of(accumulate_atomically(program, named(program, "i"), true)),
              HasSubstr("conflicts with"));
}

TEST(ParallelizeScatter, KeepsTheLastOfSeveralStores) {
  const Program before =
      over_lists("loop", "for i in 1..n { let k = cast(i64, abs(b[i]) * f64(3)) a[k] = c[i] }");
  const Program after = *let_last_store_win(before, named(before, "i"));
  EXPECT_EQ(occurrences(after, "parallel"), 2);
  EXPECT_TRUE(keeps_values(before, after, {11}));
  const Program reads = over_lists("loop", "for i in 0..n { a[cast(i64, abs(a[i]))] = c[i] }");
  EXPECT_THAT(refusal_of(let_last_store_win(reads, named(reads, "i"))), HasSubstr("read it"));
}

TEST(RecognizeCopy, FindsDenseCopiesAndFills) {
  for (const auto& [nest, expected] : {
           std::pair{"for i in 2..n parallel { a[i] = b[i - 1] }", "copy a[2], b[1]"},
           {"for i in 0..n parallel { m[1, i] = a[i] }", "copy m[1, 0], a[0]"},
           {"for i in 0..n parallel { m[2, i] = f64(3) }", "fill m[2], f64(3)"},
           {"for i in 0..n parallel { for j in 0..n parallel { m[i, j] = f64(0) } }", "fill m, "},
       }) {
    const Program before = over_lists("loop", nest);
    const Program after = *recognize_copy(before, named(before, "i"));
    EXPECT_EQ(occurrences(after, expected), 1) << nest;
    for (const double n : {0, 5}) EXPECT_TRUE(keeps_values(before, after, {n}));
  }
}

TEST(RecognizeCopy, RefusesWhatIsNotOneBlockOfMemory) {
  for (const char* nest :
       {"for i in 0..n parallel { m[i, 0] = a[i] }",
        "for i in 0..n parallel { a[i] = b[n - 1 - i] }",
        "for i in 1..n parallel { a[i] = f64(0) }",
        "for i in 0..n parallel { for j in 1..n parallel { m[i, j] = f64(0) } }"}) {
    const Program program = over_lists("loop", nest);
    EXPECT_THAT(refusal_of(recognize_copy(program, named(program, "i"))), HasSubstr("not a copy"));
  }
}

TEST(HoistFromKernels, LeavesTheThreadsOnlyWhatDiffersOrIsTheDevices) {
  const Program before = over_lists("loop", R"(
    alloc h: f64[] h[] = f64(2) alloc d: f64[] fill d, f64(3)
    for i in 0..n gpu_block { for t in 0..1 gpu_thread {
      if 0 < i { a[i] = b[i] * sqrt(h[] * cast(f64, n)) + d[] } } })");
  const Program after = hoist_from_kernels(before);
  EXPECT_EQ(occurrences(after, "\n  let c_1 = sqrt(h[] * cast(f64, n))"), 1);
  EXPECT_EQ(occurrences(after, "b[i] * c_1 + d[]"), 1);
  EXPECT_TRUE(keeps_values(before, after, {5}));
}

}  // namespace
}  // namespace outboard::transform
