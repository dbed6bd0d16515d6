#include "transform/prefetch_rows.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program to_prefetch(const char* kind) {
  return well_formed(fmt::format(R"(program loop ieee
    buffer a: f32[4, 3, 8] buffer b: f32[5, 4, 8] buffer c: f32[4, 3, 8] do {{
    for x in 0..4 {{ for y in 0..3 {{ for z in 0..8 {} {{
      a[x, y, z] = b[x, y, z] + b[x + 1, y, z] + b[x, y + 1, z] * c[x, y, z] }} }} }} }})",
                                 kind));
}

TEST(PrefetchRows, HintsOnlyAtRowsThatAreNew) {
  const Program before = to_prefetch("vector 4");
  const Program after = *prefetch_rows(before, named(before, "x"), named(before, "z"));
  EXPECT_EQ(occurrences(after, "prefetch b[x + 1,"), 1);
  EXPECT_EQ(occurrences(after, "prefetch c["), 1);
  EXPECT_EQ(occurrences(after, "prefetch"), 3);
  const Program stores = *prefetch_rows(before, named(before, "x"), named(before, "z"), true);
  EXPECT_EQ(occurrences(stores, "prefetch a["), 1);
  EXPECT_TRUE(keeps_values(before, after, {}));
  EXPECT_TRUE(compiles_faithfully(after, {}));
}

TEST(PrefetchRows, NeedsAVectorLoop) {
  const Program program = to_prefetch("parallel");
  EXPECT_THAT(refusal_of(prefetch_rows(program, named(program, "x"), named(program, "z"))),
              HasSubstr("vector loop"));
}

}  // namespace
}  // namespace outboard::transform
