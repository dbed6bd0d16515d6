#include "analysis/cost.hpp"

#include "helpers/program.hpp"
#include "ir/ops.hpp"

namespace outboard::analysis {
namespace {

TEST(Cost, CountsRealArithmeticOnceAndEachAccess) {
  const ir::Program program = test::well_formed(R"(program array ieee buffer a: f32[9] do {
    map (i in 0..4) a[i] = (a[2 * i + 1] + a[i]) / (a[2 * i + 1] + a[i]) })");
  const int arithmetic = 1 + info(ir::OpCode::div).cost;
  EXPECT_EQ(arithmetic_cost({&program.body[0].as<ir::Map>()->stores[0].value, 1}), arithmetic);
  EXPECT_EQ(statement_cost(program.body), arithmetic + 3);
}

TEST(Cost, CountsAStreamForEachLevelOfEachGridSizedBuffer) {
  for (const auto& [fold, bytes] : {std::pair("", 3 * 4 + 8), std::pair("fold(0, 6)", 2 * 4 + 8)}) {
    const ir::Program program = test::well_formed(fmt::format(
        R"(program array ieee scalar t: i64 buffer u: f32[3, 9, 9] ring(3) {}
           buffer m: f64[9, 9] buffer row: f32[9] do {{ map (x in 1..8, y in 1..8) u[t + 1, x, y] =
             u[t, x - 1, y] + u[t, x, y + 1] - u[t - 1, x, y] + row[y] * cast(f32, m[x, y] + m[x - 1, y]) }})",
        fold));
    EXPECT_EQ(bytes_per_point(program, program.body, 2), bytes);
  }
}

}  // namespace
}  // namespace outboard::analysis
