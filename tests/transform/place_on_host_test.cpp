#include "transform/place_on_host.hpp"

#include "helpers/program.hpp"
#include "ir/printer.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

TEST(PlaceOnHost, WritesOutTheSlotsOfRings) {
  const Program before = well_formed(R"(program loop ieee
    buffer u: i64[3, 2] ring(3) buffer v: i64[3] ring(3) fold(-2, 4) do {
      alloc w: i64[2] ring(2)
      for t in -2..7 { w[t] = u[v[t - 1], 0] v[t] = w[t] + t u[t + 1, 1] add= v[t] } })");
  const Program after = place_on_host(before);
  EXPECT_EQ(after.stage, Stage::placed);
  EXPECT_EQ(occurrences(after, "space(host)"), 3);
  EXPECT_THAT(print(after), HasSubstr("u[floor_mod(t + 1, 3), 1] add="));
  EXPECT_TRUE(keeps_values(before, after, {}));
}

}  // namespace
}  // namespace outboard::transform
