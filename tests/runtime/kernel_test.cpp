#include "runtime/kernel.hpp"

#include <unistd.h>

#include <fstream>
#include <limits>
#include <stdexcept>
#include <thread>

#include "helpers/program.hpp"
#include "helpers/surroundings.hpp"

namespace outboard::runtime {
namespace {

using namespace test;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* ask_host = "alloc pace: i64[5] call pace(pace)(1, 2, 3, 4, 5, 6, 7, 8, 9)";

bool keeps_denormals() {
  const volatile float least = std::numeric_limits<float>::min();
  const volatile float half = least / 2;
  return half != 0;
}

TEST(Kernel, AFailedCheckEndsTheRunWithTheUsersError) {
  const ir::Program program = well_formed(R"(program loop real buffer a: i64[3] do {
    fill a, 0 for i in 0..3 { check i < 2, "step {} of {}", i, 3 a[i] = 1 } })");
  State state(program, {});
  EXPECT_EQ(
      message_of(Error::Kind::value, [&] { kernel_for(program).run(state.arguments(), {}, 1); }),
      "step 2 of 3");
  EXPECT_THAT(state.values("a"), ElementsAre(1, 1, 0));
  EXPECT_TRUE(keeps_denormals());
}

TEST(Kernel, AFailedRunFreesItsAllocations) {
  const ir::Program program =
      well_formed(R"(program loop ieee do { alloc big: f64[8000000] check false, "stop" })");
  const auto mapped_pages = [] {
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages;
  };
  const auto run = [&] { EXPECT_THROW(compiled(program, State(program, {})), Error); };
  run();
  const std::int64_t before = mapped_pages();
  for (int i = 0; i < 4; ++i) run();
  EXPECT_LT((mapped_pages() - before) * sysconf(_SC_PAGESIZE), 128'000'000);
}

TEST(Kernel, TooLargeAnAllocationIsAMemoryError) {
  const ir::Program program = well_formed("program loop ieee scalar n: i64 do { alloc a: f64[n] }");
  for (const double size : {1e15, 4e18}) {
    EXPECT_THAT(message_of(Error::Kind::memory, [&] { compiled(program, State(program, {size})); }),
                HasSubstr("a temporary array"));
  }
}

TEST(Kernel, TheHostIsAskedInTheCallersModeAndMayThrow) {
  const ir::Program program = well_formed(
      fmt::format("program loop real buffer a: i64[5] do {{ {} copy a, pace }}", ask_host));
  const ir::Host answers{[](const ir::TimeLoopState& state) {
    EXPECT_TRUE(keeps_denormals());
    return ir::Pace{state.steps_done, state.steps, state.row_extent, 20, state.point_bytes};
  }};
  EXPECT_THAT(compiled(program, State(program, {}), 1, answers).values("a"),
              ElementsAre(1, 2, 6, 20, 9));
  const ir::Host stops{
      [](const ir::TimeLoopState&) -> ir::Pace { throw std::range_error("stop"); }};
  EXPECT_THROW(compiled(program, State(program, {}), 1, stops), std::range_error);
  EXPECT_TRUE(keeps_denormals());
}

/// Halves of the least normal number, from four threads and from the caller's.
std::vector<double> halves(const char* arithmetic) {
  const ir::Program program = well_formed(fmt::format(
      R"(program loop {} buffer a: f32[5] do {{ alloc big: f32[8000000]
         for i in 0..4 threaded {{ a[i] mul= f32(0.5) }} {} a[4] mul= f32(0.5) }})",
      arithmetic, ask_host));
  State state(program, {});
  state.assign("a", std::vector<double>(5, 0x1p-126));
  return compiled(program, state, 4).values("a");
}

TEST(Kernel, FlushesDenormalsOnlyInRealArithmetic) {
  EXPECT_THAT(halves("ieee"), Each(0x1p-127));
  EXPECT_THAT(halves("real"), Each(0));
  EXPECT_TRUE(keeps_denormals());
  EXPECT_THAT(halves("ieee"), Each(0x1p-127));
}

TEST(Kernel, ThreadsThatItStartsDoNotGoOnFlushing) {
  // A new thread has no OpenMP workers yet, and they inherit the mode that it has when they start.
  std::thread([] {
    EXPECT_THAT(halves("real"), Each(0));
    EXPECT_THAT(halves("ieee"), Each(0x1p-127));
  }).join();
}

TEST(Kernel, RunsFromSeveralThreadsAtOnce) {
  const ir::Program program = well_formed(R"(program array ieee buffer a: f64[500] do {
    for t in 0..50 { map (i in 0..500) a[i] = a[499 - i] * f64(0.5) + a[i] } })");
  const Kernel kernel = kernel_for(program);
  std::vector<std::jthread> threads;
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      State state(program, {}, seed);
      const State expected = interpreted(program, state);
      kernel.run(state.arguments(), {}, 2);
      EXPECT_TRUE(state.matches(expected));
    });
  }
}

}  // namespace
}  // namespace outboard::runtime
