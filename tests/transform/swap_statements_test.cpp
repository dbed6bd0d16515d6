#include "transform/swap_statements.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program program_of(const std::string& body) {
  return well_formed(fmt::format(R"(program array ieee scalar n: i64
    buffer a: f32[n] strides(1) halo(2) buffer b: f32[n] strides(1) halo(2)
    buffer c: f32[n] strides(1) halo(4) do {{ {} }})",
                                 body));
}

TEST(SwapStatements, ExchangesThoseThatTouchDifferentElements) {
  const Program before = program_of("map (x in 1..n) a[x] = c[x] b[1] = a[0]");
  const Program after = *swap_statements(before, before.body[0]);
  EXPECT_EQ(after.body, (Body{before.body[1], before.body[0]}));
  EXPECT_TRUE(keeps_values(before, after, {5}));
}

TEST(SwapStatements, RefusesThoseThatDependOnEachOther) {
  const std::pair<const char*, const char*> cases[]{
      {"map (x in 0..n) a[x] = c[x] b[1] = a[0]", "the read of a[0]"},
      {"b[1] = a[0] map (x in 0..n) a[x] = c[x]", "the write of a[x]"},
      {"let k = n - 1 a[k] = c[0]", "must stay in order"},
      {"a[0] = c[0]", "no statement follows"},
  };
  for (const auto& [body, reason] : cases) {
    const Program program = program_of(body);
    EXPECT_THAT(refusal_of(swap_statements(program, program.body[0])), HasSubstr(reason));
  }
}

}  // namespace
}  // namespace outboard::transform
