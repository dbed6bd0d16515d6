#include "transform/lift_divisions.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program with_divisions(const char* arithmetic) {
  return well_formed(fmt::format(R"(program array {} buffer a: f64[4, 5] buffer b: f64[5] do {{
    map (x in 0..4, y in 0..5) a[x, y] = a[x, y] / b[x] + a[x, y] / b[y] }})",
                                 arithmetic));
}

TEST(LiftDivisions, MultipliesByWhatIsFixedAlongARow) {
  const Program before = with_divisions("real");
  const Program after = lift_divisions(before);
  EXPECT_THAT(print(after), HasSubstr("a[x, y] * (f64(1) / b[x]) + a[x, y] / b[y]"));
  EXPECT_TRUE(keeps_values(before, after, {}, 1e-14));
}

TEST(LiftDivisions, LeavesIeeeArithmeticAlone) {
  EXPECT_EQ(print(lift_divisions(with_divisions("ieee"))), print(with_divisions("ieee")));
}

}  // namespace
}  // namespace outboard::transform
