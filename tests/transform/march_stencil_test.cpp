#include "transform/gpu/march_stencil.hpp"

#include <ranges>
#include <set>

#include "compile/marching_schedule.hpp"
#include "helpers/gpu_program.hpp"
#include "helpers/random_choices.hpp"
#include "ir/printer.hpp"
#include "ir/symbols.hpp"
#include "support/join.hpp"
#include "transform/gpu/invert_divisors.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using analysis::Shift;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::int64_t plenty = 1000;

Program sweep_in_3d(const std::string& points) {
  return well_formed(R"(program loop ieee scalar t: i64 scalar nx: i64 scalar ny: i64 scalar nz: i64
    buffer u: f32[3, nx, ny, nz] strides(8192, 256, 16, 1) halo(0, 2, 2, 2) ring(3)
    buffer m: f32[nx, ny, nz] strides(256, 16, 1) halo(2, 2, 2) do {
    for x in 0..nx parallel { for y in 0..ny parallel { for z in 0..nz parallel {)" +
                     points + "}}}}");
}

const std::string star = R"(u[t + 1, x, y, z] = u[t - 1, x, y, z] + m[x, y, z] * (u[t, x, y, z] +
  u[t, x - 2, y, z] + u[t, x - 1, y, z] + u[t, x + 1, y, z] + u[t, x + 2, y, z] +
  u[t, x, y - 1, z] + u[t, x, y + 2, z] + u[t, x, y, z - 2] + u[t, x, y, z + 1]))";

Program marched(const Program& program, std::int64_t registers = plenty,
                std::int64_t shared_bytes = 1 << 15) {
  return *march_stencil(program, named(program, "x"), {{{{4, 4}, 2, registers}}, shared_bytes, 64});
}

/// The loads of global memory that are left in the arithmetic.
std::vector<std::string> unstaged(const Program& program) {
  std::vector<std::string> loads;
  const auto is_global = [&](const Symbol& buffer) {
    return std::ranges::count(program.buffers, buffer, &Buffer::symbol) > 0;
  };
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    if (stmt.as<Store>() == nullptr || !is_global(stmt.as<Store>()->buffer)) return;
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (node.as<Load>() != nullptr && is_global(node.as<Load>()->buffer))
        loads.push_back(node.as<Load>()->buffer.name());
    });
  });
  return loads;
}

TEST(MarchStencil, ServesAStarFromAQueueAndTwoTiles) {
  const Program before = sweep_in_3d(star);
  const Program after = marched(before);
  EXPECT_THAT(unstaged(after), ElementsAre());
  EXPECT_EQ(occurrences(after, "u_queue: f32[y_threads, z_threads, batch + 4] space(thread)"), 1);
  EXPECT_EQ(occurrences(after, "batch, y_threads + 3, z_threads + 3] space(shared)"), 1);
  EXPECT_EQ(occurrences(after, "barrier"), 1);
  for (const Scalars& sizes : {Scalars{-1, 9, 5, 6}, {4, 1, 1, 1}, {0, 3, 0, 3}, {0, 0, 3, 3}})
    EXPECT_TRUE(keeps_values(before, after, sizes));
}

TEST(MarchStencil, NeedsItsBarrier) {
  Program program = marched(sweep_in_3d(star));
  program.body = rewrite(
      program.body, [](const Stmt& stmt) { return is_any<Barrier>(stmt) ? Body() : Body{stmt}; });
  EXPECT_THAT([&] { interpreted(program, State(program, {0, 4, 4, 4})); },
              testing::ThrowsMessage<InternalError>(HasSubstr("race on u_tile")));
}

TEST(MarchStencil, DoesWithoutWhatDoesNotFit) {
  const Program before = sweep_in_3d(star);
  const Program untiled = marched(before, plenty, 100);
  EXPECT_THAT(unstaged(untiled), ElementsAre());
  EXPECT_EQ(occurrences(untiled, "barrier"), 0);
  const Program cramped = marched(before, 19, 100);
  EXPECT_THAT(unstaged(cramped), ElementsAre("u", "u", "u", "u"));
  const Program tile_alone = marched(before, 19);
  EXPECT_THAT(unstaged(tile_alone), ElementsAre("u", "m"));
  for (const Program& after : {untiled, cramped, tile_alone})
    EXPECT_TRUE(keeps_values(before, after, {0, 5, 5, 3}));
}

TEST(MarchStencil, LoadsOnceWhatIsTheSameInEveryPlane) {
  const Program before =
      sweep_in_3d("u[t + 1, x, y, z] = m[0, y, z - 1] * m[0, y, z] + m[x + 1, 0, 0] * m[1, 1, 1]");
  const Program after = marched(before);
  EXPECT_THAT(unstaged(after), ElementsAre());
  EXPECT_EQ(occurrences(after, "alloc m_queue"), 4);
  EXPECT_EQ(occurrences(after, "alloc m_next"), 1);
  EXPECT_TRUE(keeps_values(before, after, {0, 7, 5, 6}));
}

/// The blocks along the slow axis, on a device of that many threads.
std::int64_t chunks(std::int64_t planes, std::int64_t resident_threads) {
  const Program before = sweep_in_3d(star);
  const Program after = *march_stencil(before, named(before, "x"),
                                       {{{{4, 4}, 1, plenty}}, 1 << 15, resident_threads});
  const Tune& tune = *after.body[0].as<Tune>();
  Substitution known{
      {named(before, "nx"), planes}, {named(before, "ny"), 8}, {named(before, "nz"), 8}};
  for (std::size_t i = 0; i < tune.vars.size(); ++i)
    known.emplace(tune.vars[i], tune.choices[0][i]);
  const Let& chunk = *tune.body[0].as<Let>();
  known.emplace(chunk.var, substitute(chunk.value, known));
  return substitute(tune.body[1].as<For>()->range.end, known).as_integer().value();
}

TEST(MarchStencil, SplitsTheSlowAxisFurtherToFillTheDevice) {
  EXPECT_EQ(chunks(60, 64), 1);
  EXPECT_EQ(chunks(600, 64), 10);
  EXPECT_EQ(chunks(60, 5 * 64), 5);
  EXPECT_EQ(chunks(60, 1000 * 64), 15);
}

TEST(InvertDivisors, OnlyInRealArithmetic) {
  Program program = sweep_in_3d("u[t + 1, x, y, z] = u[t, x, y, z] / (m[x, y, z] + f32(3/1))");
  const auto inverted = [&] { return invert_divisors(program, named(program, "x")); };
  EXPECT_EQ(print(inverted()), print(program));
  program.arithmetic = Arithmetic::real;
  EXPECT_EQ(occurrences(inverted(), "u[t, x, y, z] * (f32(1) / (m[x, y, z] + f32(3)))"), 1);
  EXPECT_TRUE(keeps_values(program, inverted(), {0, 2, 3, 4}, 1e-6));
}

TEST(MarchStencil, DoesNotLoadEarlyWhatThePointHasStored) {
  const Program before = sweep_in_3d(
      "m[x, y, z] = u[t, x - 1, y, z] u[t + 1, x, y, z] = u[t + 4, x, y, z] + m[x, y, z]");
  EXPECT_THAT(unstaged(marched(before)), ElementsAre("m"));
  EXPECT_TRUE(keeps_values(before, marched(before), {0, 5, 2, 3}));
}

TEST(MarchStencil, RefusesWhatIsNoStencil) {
  const std::pair<std::string, const char*> cases[]{
      {"if x < y { m[x, y, z] = f32(0) }", "do more than lets and stores"},
      {"for k in 0..3 parallel { u[k, x, y, z] = f32(0) }", "two or three parallel loops"},
      {"m[x, y, z] = u[t, x - 1, y, z] + u[t, x + 1, y, z]", "would save only 1 loads"},
      {"u[t + 1, z, y, x] = u[t, z - 1, y, x]", "loop x has shorter strides than the innermost"},
      {star, "accepted"},
  };
  for (const auto& [points, reason] : cases) {
    const Program program = sweep_in_3d(points);
    EXPECT_THAT(refusal_of(compile::schedule_marching(program, named(program, "x"), {})),
                HasSubstr(reason));
  }
}

/// A sum over random taps of allocations that hold only the elements which it reads, so that the
/// interpreter objects to any other load.
class RandomStencil {
 public:
  explicit RandomStencil(Choices& choose) : choose_(choose), rank_(choose.between(2, 3)) {}

  Program program() {
    const std::string shape = list([](int) { return std::string("20"); });
    const std::string point = at(Shift(rank_));
    std::string setup;
    std::string sum =
        choose_.percent(50) ? fmt::format("out[{}]", point) : "line[x + 6] * line[y + 5]";
    for (int array = choose_.between(1, 3); array > 0; --array) {
      const std::string_view type = choose_.among({"f32", "f64"});
      std::string stores;
      for (const Shift& tap : taps()) {
        stores += fmt::format("a{0}[{1}] = cast({2}, given[{1}]) ", array, at(tap), type);
        sum = fmt::format("({}) * f32(1/2) + cast(f32, a{}[{}])", sum, array, at(tap));
      }
      setup += fmt::format("alloc a{}: {}[{}] {}", array, type, shape,
                           loops(stores, "serial", std::to_string(array)));
    }
    return well_formed(fmt::format(
        R"(program loop ieee scalar first: i64 scalar n0: i64 scalar n1: i64 scalar n2: i64
           buffer given: f32[{0}] buffer out: f32[{0}] buffer line: f32[20] do {{ {1} {2} }})",
        shape, setup, loops(fmt::format("let v = {} out[{}] = v", sum, point), "parallel", "")));
  }

  Marching marching() {
    Marching marching{{}, choose_.among({400, 1 << 15, 1 << 15}), choose_.among({1, 64, 1000})};
    for (const int batch : {1, choose_.between(2, 3)}) {
      BlockShape& shape =
          marching.shapes.emplace_back(BlockShape{{}, batch, choose_.among({40L, plenty})});
      for (int axis = 1; axis < rank_; ++axis) shape.threads.push_back(choose_.between(3, 5));
    }
    return marching;
  }

 private:
  [[nodiscard]] std::string list(const std::function<std::string(int)>& each) const {
    return join(std::views::iota(0, rank_), ", ", each);
  }

  [[nodiscard]] std::string at(const Shift& shift) const {
    return list([&](int axis) { return fmt::format("{} + {}", "xyz"[axis], shift[axis] + 6); });
  }

  [[nodiscard]] std::string loops(std::string body, std::string_view kind,
                                  const std::string& suffix) const {
    std::string lets;
    for (int axis = 0; axis < rank_ && !suffix.empty(); ++axis)
      lets += fmt::format("let {0} = {0}{1} ", "xyz"[axis], suffix);
    body = lets + body;
    for (int axis = rank_; axis-- > 0;) {
      body = fmt::format("for {}{} in first..first + n{} {} {{ {} }}", "xyz"[axis], suffix, axis,
                         kind, body);
    }
    return body;
  }

  /// Stars with gaps in their arms, or scattered points.
  std::set<Shift> taps() {
    const bool is_star = choose_.percent(50);
    const int centre = choose_.between(-1, 1);
    std::set<Shift> taps;
    for (int count = choose_.among({1, 4, 8, 12}); count > 0; --count) {
      Shift tap(rank_, centre);
      const int arm = choose_.between(0, rank_ - 1);
      for (int axis = 0; axis < rank_; ++axis) {
        if (!is_star || axis == arm) tap[axis] += choose_.between(-2, axis == 0 ? 2 : 1);
      }
      taps.insert(tap);
    }
    return taps;
  }

  Choices& choose_;
  int rank_;
};

TEST(MarchStencil, KeepsTheValuesOfRandomStencils) {
  int tiled = 0;
  for (int seed = 0; seed < 24; ++seed) {
    Choices choose(seed);
    RandomStencil random(choose);
    const Program before = random.program();
    const Marching marching = random.marching();
    const Program after = *march_stencil(before, before.body.back().as<For>()->range.var, marching);
    tiled += static_cast<int>(holds_any<Barrier>(after.body));
    for (std::size_t choice = 0; choice < marching.shapes.size(); ++choice) {
      Scalars sizes{static_cast<double>(choose.between(-2, 2))};
      for (int axis = 0; axis < 3; ++axis) sizes.push_back(choose.among({1, 2, 4, 6, 7, 9}));
      ASSERT_TRUE(keeps_values(before, with_choice(after, choice), sizes)) << "seed " << seed;
    }
  }
  EXPECT_GE(tiled, 8);
}

}  // namespace
}  // namespace outboard::transform
