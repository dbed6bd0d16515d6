#include "transform/pace_loop.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;

Program to_pace(const std::string& body) {
  return well_formed("program loop ieee scalar n: i64 buffer a: i64[] do {" + body + "}");
}

TEST(PaceLoop, AsksTheHostBeforeEachStretch) {
  const Program before = to_pace("for t in -2..n { a[] = a[] * 2 + t }");
  const Program after = *pace_loop(before, named(before, "t"), {.row_extent = 5});
  std::vector<std::int64_t> done;
  const Host host{[&](const TimeLoopState& state) {
    EXPECT_EQ(state.steps, 9);
    EXPECT_EQ(state.row_extent, 5);
    done.push_back(state.steps_done);
    return Pace{.steps = done.size() < 3 ? 2 : std::numeric_limits<std::int64_t>::max()};
  }};
  const State start(before, {7});
  EXPECT_TRUE(interpreted(after, start, host).matches(interpreted(before, start)));
  EXPECT_THAT(done, ElementsAre(0, 2, 4));
  EXPECT_TRUE(keeps_values(before, after, {-5}));
}

TEST(PaceLoop, NeedsATopLevelSerialLoop) {
  for (const char* body : {"if true { for t in 0..n {} }", "for t in 0..n step 2 {}"}) {
    const Program program = to_pace(body);
    EXPECT_THAT(refusal_of(pace_loop(program, named(program, "t"))),
                HasSubstr("loop t is not a top-level serial loop"));
  }
}

}  // namespace
}  // namespace outboard::transform
