#include "transform/tile.hpp"

#include "helpers/program.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using testing::HasSubstr;

Program to_tile(const std::string& body) {
  return well_formed(
      "program loop ieee scalar first: i64 scalar size: i64 buffer a: i64[20, 9] do {" + body +
      "}");
}

TEST(Tile, CoversEachPointOnceForAnySize) {
  const Program before =
      to_tile("for x in first..7 parallel { for y in 0..8 { a[x + 9, y + 1] add= a[x + 9, y] } }");
  const Tiled tiled = *tile(before, named(before, "x"), {Expr(named(before, "size")), Expr(3)});
  const std::vector<For> loops = perfect_nest(*tiled.program.body[0].as<For>());
  ASSERT_EQ(loops.size(), 4U);
  EXPECT_TRUE(tiled.tile_loops == (std::vector{loops[0].range.var, loops[1].range.var}));
  EXPECT_EQ(loops[0].kind, LoopKind::parallel);
  EXPECT_EQ(loops[1].kind, LoopKind::serial);
  for (const double first : {-9, -1, 0, 5, 7, 8}) {
    for (const double size : {1, 4, 100})
      EXPECT_TRUE(keeps_values(before, tiled.program, {first, size}));
  }
}

TEST(Tile, RefusesWhatCannotBeReordered) {
  const std::pair<const char*, const char*> cases[]{
      {"for x in 1..9 { for y in 0..8 { a[x, y] = a[x - 1, y + 1] } }",
       "conflicts with the read of a[x - 1, y + 1]"},
      {"for x in 0..9 { a[x, 0] = 0 }", "does not start a perfect nest of 2 loops"},
      {"for x in 0..9 { for y in 0..9 step 2 {} }", "loop y needs a step of 1"},
  };
  for (const auto& [body, reason] : cases) {
    const Program program = to_tile(body);
    EXPECT_THAT(refusal_of(tile(program, named(program, "x"), {std::nullopt, Expr(4)})),
                HasSubstr(reason));
  }
}

}  // namespace
}  // namespace outboard::transform
