// Results, allocations, failures on threads and polling, in the interpreter and in compiled code.

#include <stdexcept>

#include "device/cpu/pool.hpp"
#include "helpers/program.hpp"
#include "helpers/surroundings.hpp"

namespace outboard::runtime {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Memory = std::span<const std::shared_ptr<std::byte>>;

TEST(Services, ResultsOutliveTheRunAndLaterResizes) {
  const ir::Program program = well_formed(R"(program loop ieee scalar n: i64 do {
    alloc r: u16[0] resizable
    for k in 1..n {
      resize r, k for i in 0..k { r[i] = cast(u16, i - k) }
      result 7(r)(k, f32(0.1), true, u64(18446744073709551615), i8(-3))
    } })");
  std::vector<std::shared_ptr<std::byte>> kept;
  const ir::Host host{.result = [&](std::int64_t site, Memory memory, auto values) {
    kept.push_back(memory[0]);
    EXPECT_EQ(site, 7);
    EXPECT_EQ(values[0].integer, std::ssize(kept));
    EXPECT_EQ(values[1].real, 0.1F);
    EXPECT_TRUE(values[2].type == ir::Type::boolean && values[2].integer == 1);
    EXPECT_TRUE(values[3].type == ir::Type::u64 && values[3].integer == -1);
    EXPECT_EQ(values[4].integer, -3);
  }};
  for (const bool compiles : {false, true}) {
    kept.clear();
    const State state(program, {4});
    compiles ? compiled(program, state, 1, host) : interpreted(program, state, host);
    std::vector<int> firsts;
    for (const auto& block : kept) firsts.push_back(*reinterpret_cast<std::uint16_t*>(block.get()));
    EXPECT_THAT(firsts, ElementsAre(65535, 65534, 65533));
  }
}

TEST(Services, TheLowestFailureOnThreadsIsRaised) {
  const ir::Program program =
      well_formed(R"(program loop ieee scalar bad: i64 buffer a: i64[30, 9] do {
    for i in 0..30 threaded { for j in 1..9 step 2 threaded {
      alloc b: i64[i + 1] for k in 0..i + 1 { b[k] = k + j }
      check i * 9 + j < bad, index "at {}, {}", i, j
      a[i, j] = b[i]
    } } })");
  EXPECT_TRUE(compiles_faithfully(program, {1000}));
  for (const double bad : {0, 40, 130, 268}) {
    const State state(program, {bad});
    const std::string expected =
        message_of(Error::Kind::index, [&] { interpreted(program, state); });
    for (const int threads : {1, 2, 5}) {
      EXPECT_EQ(message_of(Error::Kind::index, [&] { compiled(program, state, threads); }),
                expected);
    }
  }
}

TEST(Services, AnEarlierFailureEndsAnEndlessIteration) {
  const ir::Program program = well_formed(R"(program loop ieee do {
    for i in 0..4 threaded { check i != 0, "first" while true {} } })");
  EXPECT_EQ(message_of(Error::Kind::value, [&] { compiled(program, State(program, {})); }),
            "first");
}

TEST(Services, TheHostCanStopEveryKindOfLongLoop) {
  const ir::Program program = well_formed(R"(program loop ieee scalar which: i64 scalar n: i64
    buffer a: f64[64] do {
      if which == 0 { while true {} }
      if which == 1 { for t in 0..n { a[0] add= f64(1) } }
      if which == 2 { for t in 0..n { for i in 0..64 { a[i] add= f64(1) } } }
      if which == 3 { for t in 0..n { for i in 0..64 threaded { a[i] add= f64(1) } } }
      if which == 4 { for i in 0..3 threaded { for t in 0..n { a[i] add= f64(1) } } }
      if which == 5 { for i in 0..3 threaded { while 0 < i {} } }
    })");
  for (const double which : {0, 1, 2, 3, 4, 5}) {
    int polls = 0;
    const ir::Host host{.poll = [&] {
      if (++polls == 2) throw std::range_error("stop");
    }};
    EXPECT_THROW(compiled(program, State(program, {which, 1e18}), 3, host), std::range_error);
  }
}

TEST(Services, ThreadsSeeWhatIsDeclaredAroundThem) {
  const ir::Program program = well_formed(R"(program loop ieee scalar n: i64 scalar gap: i64
    buffer a: f64[n, 5] strides(gap, 1) do {
      alloc factor: f64[] factor[] = a[0, 0] alloc last: f64[] alloc row: f64[5] fill row, f64(2)
      let twice = factor[] + factor[]
      for i in 0..n threaded {
        alloc own: f64[] own[] = twice * cast(f64, i)
        for j in 1..5 threaded { a[i, j] = a[i, j] * factor[] + row[j] + own[] }
        if i == n - 1 { last[] = a[i, 4] }
      }
      a[0, 0] = last[] })");
  for (const double n : {1, 2, 9}) EXPECT_TRUE(compiles_faithfully(program, {n, 7}));
}

TEST(Services, SmallAllocationsOfConstantSizeNeedNoRuntime) {
  const ir::Program program = well_formed(R"(program loop ieee buffer a: f64[8] do {
    for t in 0..8 threaded { alloc b: f64[4, 8] fill b, a[t] a[t] add= b[3, t] } })");
  EXPECT_THAT(c_text(program), Not(HasSubstr("runtime->allocate")));
  EXPECT_TRUE(compiles_faithfully(program, {}));
}

TEST(Services, AnAllocationEndsAtItsLastMention) {
  const ir::Program program = well_formed(R"(program loop ieee scalar n: i64 do {
    alloc a: f64[n] a[0] = f64(1) alloc b: f64[n] b[0] = a[0] alloc c: f64[n] c[0] = b[0]
    alloc d: f64[n] d[0] = c[0] })");
  cpu::empty_pool();
  compiled(program, State(program, {1e6}));
  EXPECT_NEAR(static_cast<double>(cpu::pooled_bytes()), 16e6, 1e5);
}

TEST(Services, AShapeWhoseSizeOverflowsIsAMemoryError) {
  const ir::Program program =
      well_formed("program loop ieee scalar n: i64 do { alloc a: u8[n, n] }");
  EXPECT_THAT(message_of(Error::Kind::memory, [&] { compiled(program, State(program, {0x1p32})); }),
              HasSubstr("a temporary array"));
}

}  // namespace
}  // namespace outboard::runtime
