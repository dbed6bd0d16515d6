#include "transform/vectorize.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program to_vectorize(const std::string& body) {
  return well_formed(R"(program loop ieee scalar n: i64
    buffer a: f32[40] strides(1) aligned(16) buffer b: f32[41] strides(1) aligned(16)
    buffer plain: f64[41] do { for x in 1..n {)" +
                     body + "} }");
}

TEST(Vectorize, MasksAlignedBuffersAndPeelsOthers) {
  const std::pair<const char*, const char*> cases[]{
      {"a[x] = b[x - 1] - b[x + 1] * cast(f32, plain[0])",
       "for x in 1..n vector 8 masked shuffled {"},
      {"a[x] = cast(f32, plain[x + 1])", "for x in 1..x_split vector 4 {"},
      {"a[x - 1] = b[x]", "for x in 1..x_split vector 8 {"},
  };
  for (const auto& [body, head] : cases) {
    const Program before = to_vectorize(body);
    const Program after = *vectorize(before, named(before, "x"), {32, true});
    EXPECT_THAT(print(after), HasSubstr(head));
    for (const double n : {0, 1, 2, 8, 9, 40}) {
      EXPECT_TRUE(keeps_values(before, after, {n}));
      EXPECT_TRUE(compiles_faithfully(after, {n}));
    }
  }
}

TEST(Vectorize, PredicatesWhereThatIsCheapOrRoundingNeedsIt) {
  const std::tuple<const char*, int, const char*> cases[]{
      {"plain[x] = plain[x] * plain[0 * x + x]", 64, "for x in 1..n vector 8 predicated {"},
      {"plain[x] = sin(plain[x])", 32, "for x in 1..n vector 4 predicated {"},
      {"a[x] = b[40 - x]", 64, "for x in 1..x_split vector 16 {"},
      {"a[x] = b[floor_div(x, 2)]", 64, "for x in 1..x_split vector 8 {"},
  };
  for (const auto& [body, bytes, head] : cases) {
    const Program before = to_vectorize(body);
    EXPECT_THAT(print(*vectorize(before, named(before, "x"), {bytes})), HasSubstr(head));
  }
}

TEST(Vectorize, NeedsIndependentIterationsThatLanesCanHold) {
  const std::pair<const char*, const char*> cases[]{
      {"a[x] = a[x - 1]", "conflicts with the read of a[x - 1]"},
      {"alloc t: f32[n] t[0] = a[x]", "loop x cannot run in vectors: it allocates more than small"},
      {"alloc t: f32[100, 100] t[0, 0] = a[x]", "it allocates more than small"},
      {"alloc t: bool[2] t[floor_mod(x, 2)] = true", "picks among masks lane by lane"},
  };
  for (const auto& [body, reason] : cases) {
    const Program program = to_vectorize(body);
    EXPECT_THAT(refusal_of(vectorize(program, named(program, "x"), {})), HasSubstr(reason));
    EXPECT_THAT(refusal_of(interleave_vectors(program, named(program, "x"), {}, 2)),
                HasSubstr(reason));
  }
}

TEST(Vectorize, InterleavesVectorsOfTheWidestReals) {
  const std::tuple<const char*, int, const char*, const char*> cases[]{
      {"plain[x] = plain[x] * plain[x]", 2, "vector 8 predicated", "f64x4"},
      {"a[x] = b[x] * b[x]", 2, "vector 16 predicated", "f32x8"},
      {"plain[x] = plain[x] * plain[x]", 8, "vector 16 predicated", "f64x4"},
  };
  for (const auto& [body, vectors, head, type] : cases) {
    const Program before = to_vectorize(body);
    const Program after = *interleave_vectors(before, named(before, "x"), {32}, vectors);
    EXPECT_THAT(print(after), HasSubstr(head));
    EXPECT_TRUE(keeps_values(before, after, {19}));
    const std::string text = c_text(after, 32);
    EXPECT_THAT(text, testing::AllOf(HasSubstr(type), HasSubstr("x_v1 = x_ + ")));
  }
}

TEST(Vectorize, GainsLittleFromGathersAndNothingFromWhatItRefuses) {
  const auto gain = [](const char* body) {
    const Program program = to_vectorize(body);
    return vector_gain(program, named(program, "x"), {64});
  };
  EXPECT_GT(gain("a[x] = b[x] * b[x + 1]"), 10);
  EXPECT_GT(gain("plain[x] = exp(cast(f64, b[floor_div(x, 2)]))"), 3);
  EXPECT_LT(gain("a[3 * x] = b[5 * x]"), 1.2);
  EXPECT_EQ(gain("alloc t: f32[n] t[0] = a[x]"), 0);
}

}  // namespace
}  // namespace outboard::transform
