#include "transform/vectorize.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program program_of(const std::string& body) {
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
    const Program before = program_of(body);
    const Program after = *vectorize(before, named(before, "x"), {32, true});
    EXPECT_THAT(print(after), HasSubstr(head));
    for (const double n : {0, 1, 2, 8, 9, 40}) {
      EXPECT_TRUE(keeps_values(before, after, {n}));
      EXPECT_TRUE(compiles_faithfully(after, {n}));
    }
  }
}

TEST(Vectorize, NeedsIndependentContiguousAccesses) {
  const std::pair<const char*, const char*> cases[]{
      {"a[x] = a[x - 1]", "conflicts with the read of a[x - 1]"},
      {"a[x] = b[2 * x]", "loop x cannot run in vectors: b[2 * x] is not contiguous"},
      {"for y in 0..2 { a[x] = b[y] }", "more than lets and stores"},
  };
  for (const auto& [body, reason] : cases) {
    const Program program = program_of(body);
    EXPECT_THAT(refusal_of(vectorize(program, named(program, "x"), {})), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace outboard::transform
