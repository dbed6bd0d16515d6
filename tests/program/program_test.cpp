// `Program` in C++. Every site that `matches` offers is tried on random programs, and so are random
// chains of them. OUTBOARD_TEST_SEEDS=FIRST..END runs other seeds than the usual few dozen.

#include "outboard/program.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <stdexcept>

#include "compile/cpu_pipeline.hpp"
#include "helpers/program.hpp"
#include "helpers/random_programs.hpp"
#include "helpers/surroundings.hpp"
#include "ir/interpreter.hpp"
#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "outboard/array.hpp"
#include "outboard/pde.hpp"
#include "program/state.hpp"

namespace outboard::test {
namespace {

using detail::StatePointer;
using detail::Workbench;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Counts = std::map<std::string, int>;
using Reals = std::vector<double>;

/// Loops over columns and levels, with flags, scratch space, a table, and checks that may fail.
class Columns {
 public:
  explicit Columns(Choices& choose) : choose_(choose) {}

  RandomProgram generate() {
    std::string text = R"(program array ieee scalar n: i64 scalar m: i64 scalar mode: i64
      buffer a: f64[n, m] buffer b: f64[n, m] buffer c: f64[n, m] buffer near: i64[n]
      buffer field: f64[n] strides(3) buffer same: f64[m]
      do { alloc w: f64[m] alloc d: f64[n, m] map (z in 0..m) w[z] = f64(1) fill d, f64(2)
      )";
    for (int nests = choose_.between(1, 3); nests > 0; --nests) {
      column_ = fresh("i");
      target_ = choose_.among({"a", "b", "d", "d"});
      text += fmt::format("for {} in {}..n {{\n", column_, choose_.among({0, 1, 1}));
      for (int count = choose_.among({1, 1, 2, 3}); count > 0; --count) text += statement() + "\n";
      text += "}\n";
    }
    text += "map (x in 0..n, y in 0..m) b[x, y] add= d[x, y] }";
    Scalars scalars;
    for (const auto& [low, high] : {std::pair{4, 9}, {1, 19}, {0, 3}})
      scalars.push_back(choose_.between(low, high));
    return {text, scalars};
  }

 private:
  std::string fresh(const char* stem) { return stem + std::to_string(names_++); }

  /// In the patterns, {0} is the column, {1} the level and {2} the array that the nest writes.
  std::string filled(std::string_view pattern, const std::string& level) const {
    return fmt::format(fmt::runtime(pattern), column_, level, target_);
  }

  std::string levels(const std::string& value = "", std::string_view place = "{2}[{0}, {1}]") {
    const std::string level = fresh("k");
    const int first = choose_.among({0, 0, 1});
    const std::string own =
        first == 1 ? choose_.among({"{2}[{0}, {1} - 1]", "w[{1} - 1]", "c[{0}, {1} - 1]"})
                   : choose_.among({"a[{0}, {1}]", "d[max({0} - 1, 0), {1}]", "same[{1}]",
                                    "b[{0}, m - 1 - {1}]", "field[{0}]", "c[{0}, {1}]"});
    const std::string store = filled(
        fmt::format("{} = {} - {}", place, own, value.empty() ? "c[{0}, {1}]" : value), level);
    return fmt::format("for {} in {}..m {{ {} }}", level, first,
                       choose_.percent(20) ? "if mode < 2 { " + store + " }" : store);
  }

  std::string statement() {
    const int kind = choose_.between(0, 7);
    if (kind < 2) {
      const std::string test = kind == 0 ? "mode == 1" : filled("a[{0}, 0] < f64(0)", "");
      return fmt::format("if {} {{ {} }}", test, levels());
    }
    if (kind == 2) {
      const std::string first = levels("", "w[{1}]");
      return first + levels("w[{1}]");
    }
    if (kind == 3) return R"(check mode < 3, "mode {}", mode )" + levels();
    if (kind > 4) return levels();
    const std::string other = fresh("j");
    const char* const limit = choose_.among({"n", "n", "3"});
    return fmt::format(R"(let {0} = near[{1}] check {0} < {2}, index "neighbour {{}}", {0} {3})",
                       other, column_, limit, levels("c[" + other + ", {1}]"));
  }

  Choices& choose_;
  int names_ = 0;
  std::string column_;
  std::string target_;
};

/// What a run leaves.
struct Ending {
  State state;
  std::string failure{};
};

class Trial {
 public:
  Trial(int seed, Counts& offered)
      : choose_(seed),
        is_operator_(seed % 2 == 0),
        source_(is_operator_ ? random_program(choose_) : Columns(choose_).generate()),
        original_(well_formed(source_.text)),
        start_(original_, source_.scalars, seed),
        expected_{start_},
        offered_(offered) {
    if (!is_operator_) start_.assign("same", Reals(static_cast<int>(source_.scalars[1]), 0.25));
    program::Example example{start_.arguments().scalars};
    for (const ir::Buffer& buffer : original_.buffers)
      example.summaries.push_back(summary_of(start_.values(buffer.symbol.name()), buffer));
    state_ = program::first_state(
        {"trial", {.program = original_, .is_operator = is_operator_}, example, "cpu"});
    expected_ = ending([&](const ir::Arguments& given) { interpret(original_, given); }, {});
  }

  void try_every_site() {
    for (const program::Rewrite& row : program::rewrite_table()) {
      for (const Site& site : Workbench(state_).matches(row.name)) {
        history_ = fmt::format("{} at {}\n", row.name, site.title);
        ++offered_[std::string(row.name)];
        check(*program::rewritten(*state_, row.name, site, {}));
      }
    }
    history_.clear();
  }

  void follow_a_chain(bool compiles) {
    const auto table = program::rewrite_table();
    for (int tries = 0, taken = 0; tries < 16 && taken < 5; ++tries) {
      const std::string_view name = table[choose_.between(0, int(table.size()) - 1)].name;
      const std::vector<Site> sites = Workbench(state_).matches(name);
      if (sites.empty() || name == "offload") continue;
      const Site site = choose_.among(sites);
      history_ += fmt::format("{} at {}\n", name, site.title);
      ++taken;
      state_ = program::rewritten(*state_, name, site, options_for(name, site));
      check(*state_);
    }
    for (const StatePointer& state : {state_, program::optimized(*state_, "cpu")}) {
      history_ += state == state_ ? "placed\n" : "optimised\n";
      const ir::Program placed = program::placed(*state, nullptr);
      const program::Plan plan = state->planner.plan(state->verdict);
      compare(*state, plan, [&](const ir::Arguments& given) { interpret(placed, given); });
      if (!compiles) continue;
      history_ += "compiled\n";
      const runtime::Kernel kernel = compile::compile_for_cpu(
          plan.program, {.paces_time_loops = is_operator_, .directions = plan.directions});
      compare(*state, plan, [&](const ir::Arguments& given) { kernel.run(given, {}, 3); });
    }
  }

  [[nodiscard]] std::string story() const {
    return fmt::format("{}\nscalars: {}\n{}", source_.text, fmt::join(source_.scalars, ", "),
                       history_);
  }

 private:
  using Run = std::function<void(const ir::Arguments&)>;

  static std::optional<analysis::Summary> summary_of(const Reals& values,
                                                     const ir::Buffer& buffer) {
    if (values.empty() || buffer.symbol.type() == ir::Type::boolean) return {};
    const auto [low, high] = std::ranges::minmax(values);
    const ir::Type type = buffer.symbol.type();
    const auto least = static_cast<std::int64_t>(low);
    return analysis::Summary{
        low == high,
        is_real(type) ? ir::Value::of_real(low, type) : ir::Value::of_integer(least, type), least,
        static_cast<std::int64_t>(high)};
  }

  /// The default sizes would leave these small grids in one tile.
  RewriteOptions options_for(std::string_view name, const Site& site) {
    if (name == "time_tile")
      return {.sizes = {choose_.between(1, 4), choose_.between(1, 5), choose_.between(1, 5)}};
    if (name == "unroll") return {.factor = 2};
    if (name != "tile") return {};
    const RewriteOptions both{.sizes = {choose_.between(1, 4), choose_.between(1, 9)}};
    const bool fits = static_cast<bool>(program::take_step(state_->draft, {"tile", site, both}));
    return fits ? both : RewriteOptions{.sizes = {both.sizes[0]}};
  }

  [[nodiscard]] Ending ending(const Run& run, const std::vector<ir::Value>& findings) const {
    Ending result{start_};
    ir::Arguments arguments = result.state.arguments();
    arguments.scalars.insert(arguments.scalars.end(), findings.begin(), findings.end());
    try {
      run(arguments);
    } catch (const InternalError&) {
      throw;
    } catch (const Error& error) {
      result.failure = error.what();
    }
    return result;
  }

  void compare(const program::State& state, const program::Plan& plan, const Run& run) const {
    const program::Example& example = state.origin->example;
    std::vector<ir::Value> scalars = example.scalars;
    std::ignore =
        state.planner.speculation().judge(scalars, [&](auto i) { return example.summaries[i]; });
    std::vector<ir::Value> findings;
    for (const std::size_t position : plan.findings) findings.push_back(scalars[position]);
    const Ending got = ending(run, findings);
    if (got.failure != expected_.failure)
      throw std::runtime_error(fmt::format("'{}', not '{}'", got.failure, expected_.failure));
    if (const auto same = got.state.matches(expected_.state, 1e-4); !same)
      throw std::runtime_error(same.message() + ("\n" + print(plan.program)));
  }

  void check(const program::State& state) const {
    const program::Plan plan = state.planner.plan(state.verdict);
    if (plan.directions.optimizes) throw std::runtime_error("the steps were dropped");
    if (const auto fault = verify(plan.program)) throw std::runtime_error(*fault);
    compare(state, plan, [&](const ir::Arguments& given) { interpret(plan.program, given); });
  }

  Choices choose_;
  bool is_operator_;
  RandomProgram source_;
  ir::Program original_;
  State start_;
  Ending expected_;
  Counts& offered_;
  StatePointer state_;
  std::string history_;
};

Counts run_trials(int first, int end, const std::function<void(Trial&, int)>& action) {
  if (const char* seeds = std::getenv("OUTBOARD_TEST_SEEDS")) {
    const std::string range = seeds;
    first = std::stoi(range);
    end = std::stoi(range.substr(range.find("..") + 2));
  }
  Counts offered;
  for (int seed = first, failures = 0; seed < end && failures < 5; ++seed) {
    Trial trial(seed, offered);
    try {
      action(trial, seed);
    } catch (const std::exception& error) {
      ++failures;
      ADD_FAILURE() << "seed " << seed << ": " << error.what() << "\n" << trial.story();
    }
  }
  return offered;
}

#ifdef __SANITIZE_ADDRESS__
constexpr int seeds = 6;
#else
constexpr int seeds = 60;
#endif

TEST(RandomPrograms, KeepTheirValuesAtEverySiteThatMatches) {
  Counts offered = run_trials(0, seeds, [](Trial& trial, int /*seed*/) { trial.try_every_site(); });
  for (const program::Rewrite& row : program::rewrite_table()) {
    // A few seeds do not reach every rewrite, and a machine may have nowhere to offload to.
    if (seeds < 50 || row.name == "offload") continue;
    EXPECT_GE(offered[std::string(row.name)], 2) << row.name;
  }
}

TEST(RandomPrograms, KeepTheirValuesAlongChainsOfRewrites) {
  run_trials(1000, 1000 + seeds,
             [](Trial& trial, int seed) { trial.follow_a_chain(seed % 15 == 0); });
}

TEST(ProgramOfAnOperator, RunsAsRewrittenAndReplays) {
  const pde::Grid grid({.shape = {12}, .extent = {11}});
  const pde::TimeFunction u("u", grid);
  const pde::Operator op({pde::Eq(u.forward(), u + 2)});
  const auto plain = op.program();
  const auto tiled = plain.rewrite("tile", {"u", 1}, {.sizes = {5}});
  EXPECT_THAT(tiled.str(), HasSubstr("x_tile"));
  const TemporaryFolder folder;
  tiled.optimize("cpu").save_schedule(folder / "tuned.json");
  const auto again = plain.replay(folder / "tuned.json");
  EXPECT_EQ(again.str(), tiled.str());
  EXPECT_EQ(again.apply({.time_m = 0, .time_M = 3}).device, "cpu");
  for (int x = 0; x < 12; ++x) EXPECT_EQ(u.data<float>()(0, x), 8);
  EXPECT_THAT(
      message_of(Error::Kind::value, [&] { std::ignore = plain.rewrite("parallelize", {"u", 0}); }),
      AllOf(HasSubstr("the write of u[t + 1, x] at t = "), HasSubstr("conflicts with")));
}

TEST(ProgramOfAFunction, IsCalledLikeTheOriginal) {
  const auto scale = jit([](const Array& a, const Array& factor) { return a * factor; });
  const auto plain = scale.program(Array(Reals{1, 2, 3}), 2.0);
  const auto unrolled = plain.rewrite("unroll", plain.matches("unroll").at(0), {.factor = 2});
  EXPECT_THAT(unrolled(Array(Reals{1, 2, 3, 4, 5}), 3.0).to_vector<double>(),
              ElementsAre(3, 6, 9, 12, 15));
  EXPECT_NE(unrolled.source(), plain.source());
}

TEST(Specialize, CompilesTheValuesThatOccurAndOneGeneralPath) {
  const auto shift =
      jit([](const Array& a, const Array& mode) { return a + mode; },
          {.device = "cpu", .specialize = {{"mode", {1, 2, 3}}}, .names = {"a", "mode"}});
  const auto compiled_for = [&](int mode) {
    return compilations_in([&] {
      EXPECT_THAT(shift(Array(Reals{0.5, 7}), mode).to_vector<double>(),
                  ElementsAre(0.5 + mode, 7 + mode));
    });
  };
  for (const auto& [mode, count] : {std::pair{1, 1}, {1, 0}, {8, 1}, {9, 0}, {3, 1}})
    EXPECT_EQ(compiled_for(mode), count) << mode;
  const auto misnamed = jit([](const Array& a) { return a; }, {.specialize = {{"mode", {1}}}});
  EXPECT_THAT(message_of(Error::Kind::value, [&] { misnamed(1); }), HasSubstr("\"mode\""));
}

TEST(Host, SeesEachStepAndPassesItsExceptionOn) {
  Reals seen;
  const HostFunction watch = [&](const std::vector<Array>& given) {
    seen.push_back(given[0].to_vector<double>()[1]);
    if (seen.size() == 3) throw std::range_error("enough");
    return given[1].item<double>() + 1;
  };
  const auto grow = jit([&](const Array& a) {
    repeat(0, 9, [&](const Array& step) { a[Slice()] = a + host(watch, {a, step}, DType::int64); });
  });
  const Array a(Reals{0, 10});
  EXPECT_THROW(grow(a), std::range_error);
  EXPECT_THAT(seen, ElementsAre(10, 11, 13));
  EXPECT_THAT(a.to_vector<double>(), ElementsAre(3, 13));
}

}  // namespace
}  // namespace outboard::test
