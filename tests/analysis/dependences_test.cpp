#include "analysis/dependences.hpp"

#include <array>

#include "helpers/program.hpp"
#include "helpers/random_choices.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::analysis {
namespace {

using namespace ir;
using namespace test;

/// `a * i + b * j + c`, perhaps inside a function that is not affine.
struct Index {
  enum class Form : std::uint8_t { affine, halved, wrapped, capped, mirrored, squared };
  int a;
  int b;
  int c;
  Form form;

  [[nodiscard]] std::string text() const {
    constexpr std::array patterns{"{0}",         "floor_div({0}, 2)", "floor_mod({0}, 3)",
                                  "min({0}, 2)", "abs({0})",          "({0}) * ({0})"};
    return fmt::format(fmt::runtime(patterns[static_cast<int>(form)]),
                       fmt::format("{} * i + {} * j + {}", a, b, c));
  }

  [[nodiscard]] int at(int i, int j) const {
    const int x = a * i + b * j + c;
    return std::array{
        x, x >> 1, (x % 3 + 3) % 3, std::min(x, 2), std::abs(x), x * x}[static_cast<int>(form)];
  }
};

/// A triangular or rectangular nest that writes one element and reads two, in a ring or not.
struct Nest {
  explicit Nest(Choices& choose)
      : rows(choose.between(1, 6)),
        columns(choose.between(1, 4)),
        step(choose.between(1, 2)),
        slope(choose.between(0, 1)),
        is_ring(choose.percent(25)) {
    const bool affine = choose.percent(50);
    for (auto& access : accesses) {
      for (Index& index : access) {
        index = {choose.between(-2, 2), choose.between(-2, 2), choose.between(-4, 4),
                 static_cast<Index::Form>(affine ? 0 : choose.between(0, 5))};
      }
    }
    // Reads that differ by offsets alone are asked about together.
    if (choose.percent(50)) {
      accesses[2] = accesses[1];
      for (Index& index : accesses[2]) index.c += choose.between(-3, 3);
    }
  }

  [[nodiscard]] std::string text() const {
    const auto element = [&](int k) {
      return fmt::format("a[{}, {}]", accesses[k][0].text(), accesses[k][1].text());
    };
    return fmt::format(
        "program loop ieee buffer a: f32[3, 9] {} do {{ for i in 0..{} step {} {{"
        " for j in {} * i..{} {{ {} = {} + {} }} }} }}",
        is_ring ? "ring(3)" : "", rows, step, slope, columns, element(0), element(1), element(2));
  }

  /// The most that `j` falls from an access to a conflicting one in a later row.
  [[nodiscard]] std::optional<std::int64_t> enumerate() const {
    std::vector<std::array<int, 5>> touches;
    for (int i = 0; i < rows; i += step) {
      for (int j = slope * i; j < columns; ++j) {
        for (int k = 0; k < 3; ++k) {
          const int level = accesses[k][0].at(i, j);
          touches.push_back(
              {i, j, k, is_ring ? (level % 3 + 3) % 3 : level, accesses[k][1].at(i, j)});
        }
      }
    }
    std::optional<std::int64_t> most;
    for (const auto& p : touches) {
      for (const auto& q : touches) {
        if (p[0] < q[0] && (p[2] == 0 || q[2] == 0) && p[3] == q[3] && p[4] == q[4]) {
          most = std::max(most, std::optional<std::int64_t>(p[1] - q[1]));
        }
      }
    }
    return most;
  }

  [[nodiscard]] bool is_quasi_affine() const {
    return std::ranges::all_of(accesses, [](const auto& access) {
      return std::ranges::count(access, Index::Form::squared, &Index::form) == 0;
    });
  }

  int rows;
  int columns;
  int step;
  int slope;
  bool is_ring;
  std::array<std::array<Index, 2>, 3> accesses{};
};

TEST(Dependences, MatchEnumeration) {
  Choices choose(1);
  std::array<int, 2> outcomes{};
  for (int trial = 0; trial < 500; ++trial) {
    const Nest nest(choose);
    SCOPED_TRACE(nest.text());
    const Program program = well_formed(nest.text());
    const Dependences dependences(program, program.body[0]);
    const std::vector<Access> all = effects(program.body).accesses;
    const Symbol i = named(program, "i");
    const Symbol j = named(program, "j");
    const Expr later = less(i, dependences.second(i));
    const auto most = nest.enumerate();
    ++outcomes[most ? 1 : 0];
    if (most || nest.is_quasi_affine()) {
      ASSERT_EQ(dependences.find(all, all, later).has_value(), most.has_value());
    }
    const auto reach = dependences.reach(all, all, later, j - dependences.second(j));
    ASSERT_FALSE(reach.unbounded);
    ASSERT_GE(reach.most, most);
  }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(100)));
}

/// A conflict between two iterations of loop `i`.
std::string carried(const std::string& body, const std::string& assumption = "true") {
  const Program program = well_formed(fmt::format(
      "program array ieee scalar n: i64 scalar m: i64 buffer a: i64[n] buffer k: i64[n] "
      "buffer r: i64[4] ring(4) buffer f: i64[4] ring(4) fold(0, 12) assume {} do {{ {} }}",
      assumption, body));
  const Symbol i = named(program, "i");
  const Dependences dependences(program, find_declaration(program, i));
  const std::vector<Access> all = effects(find_loop(program, i).body).accesses;
  return dependences.find(all, all, less(i, dependences.second(i))).value_or("none");
}

TEST(Dependences, NameBothAccessesAndWhenTheyHappen) {
  EXPECT_EQ(carried("for i in 1..3 { a[i] = a[i - 1] }"),
            "the write of a[i] at i = 1 conflicts with the read of a[i - 1] at i = 2");
}

TEST(Dependences, UseWhatIsKnown) {
  EXPECT_NE(carried("for i in 0..n { a[i] = a[i + m] }"), "none");
  EXPECT_EQ(carried("for i in 0..n { a[i] = a[i + m] }", "n <= m"), "none");
  EXPECT_EQ(carried("if m == 0 { for i in 0..n { a[i] = a[i + m] } }"), "none");
  EXPECT_EQ(carried("for i in 0..n { let j = 2 * i a[j] = a[j + 1] }"), "none");
  EXPECT_EQ(carried("for i in 0..n { if i == 3 { a[0] = 1 } }"), "none");
  EXPECT_EQ(carried("let j = k[0] for i in 0..n { a[i + j] = 1 }"), "none");
}

TEST(Dependences, AssumeTheWorstOfMemory) {
  for (const char* body :
       {"for i in 0..n { a[k[i]] = 1 }", "for i in 0..n { let j = k[i] a[j] = 1 }",
        "for i in 0..n { alloc j: i64[] j[] = neg(i) a[i + j[]] = 1 }",
        "for i in 0..n { fill a, i }",
        "let x = k[0] k[0] = 1 let y = k[0] for i in 0..n { a[i + x] = a[i + y] }",
        "if k[0] == 0 { k[0] = 1 for i in 0..n { a[i] = a[i + k[0]] } }"}) {
    EXPECT_NE(carried(body), "none") << body;
  }
}

TEST(Dependences, KnowWhichLevelsShareASlot) {
  EXPECT_EQ(carried("for i in m..m + 4 { r[i] = 1 }"), "none");
  EXPECT_NE(carried("for i in m..m + 5 { r[i] = 1 }"), "none");
  EXPECT_EQ(carried("for i in m..m + 3 { f[i] = 1 }"), "none");
  EXPECT_NE(carried("for i in m..m + 4 { f[i] = 1 }"), "none");
}

TEST(Solver, FindsWitnessesAndBounds) {
  const Symbol x("x", Type::i64);
  const Symbol y("y", Type::i64);
  EXPECT_FALSE(satisfy({{equal(2 * x, 2 * y + 1)}}));
  EXPECT_EQ(satisfy({{equal(x + y, 7), equal(x - y, 1)}}).value().at(x), 4);
  EXPECT_EQ(maximize(select(less(x, 3), x, -x), {}).value, 2);
  EXPECT_FALSE(maximize(x, {{less(x, x)}}).feasible);
  const Maximum endless = maximize(x, {{less(y, x)}});
  EXPECT_TRUE(endless.feasible && !endless.value);
}

}  // namespace
}  // namespace outboard::analysis
