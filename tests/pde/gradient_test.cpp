#include <gmock/gmock.h>

#include <numeric>

#include "compile/cpu_pipeline.hpp"
#include "device/cpu/host.hpp"
#include "helpers/program.hpp"
#include "pde/gradient/programs.hpp"
#include "pde/gradient/schedule.hpp"
#include "pde/random_operator.hpp"
#include "pde/seeds.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using pde::detail::Action;
using pde::detail::Schedule;

/// Follows the actions, and gives the steps that they advance.
std::int64_t advanced_by(const Schedule& schedule) {
  std::int64_t at = 0;
  std::int64_t reversed_from = schedule.steps;
  std::int64_t advanced = 0;
  std::vector<std::int64_t> slots(schedule.checkpoints, -1);
  for (const auto& [kind, first, end, slot] : actions_of(schedule)) {
    if (kind == Action::Kind::restore) at = slots.at(slot);
    if (kind == Action::Kind::save) slots.at(slot) = at;
    if (kind == Action::Kind::advance) advanced += end - first;
    if (kind == Action::Kind::record) {
      EXPECT_LE(end - first, schedule.length);
    }
    EXPECT_EQ(at, kind == Action::Kind::reverse ? end : first);
    at = end;
    if (kind != Action::Kind::reverse) continue;
    EXPECT_EQ(std::exchange(reversed_from, first), end);
    at = -1;
  }
  EXPECT_EQ(reversed_from, 0);
  return advanced;
}

TEST(Checkpoints, RecomputeNoMoreThanAnExhaustiveSearch) {
  constexpr int most_steps = 70;
  std::vector<std::int64_t> with_one_less(most_steps + 1, INT32_MAX);
  with_one_less[1] = 0;
  for (int checkpoints = 1; checkpoints <= 9; ++checkpoints) {
    std::vector<std::int64_t> least(most_steps + 1, INT32_MAX);
    least[1] = 0;
    for (int steps = 2; steps <= most_steps; ++steps) {
      for (int first = 1; first < steps; ++first)
        least[steps] = std::min(least[steps], first + with_one_less[steps - first] + least[first]);
      EXPECT_EQ(advanced_by({steps, 1, checkpoints}), least[steps]);
      for (const int length : {1, 4}) {
        const Schedule schedule{steps, length, checkpoints};
        EXPECT_EQ(schedule.recomputed_steps(), advanced_by(schedule));
      }
      // Room for a step costs less than a checkpoint, and is never worse spent.
      EXPECT_LE(pde::detail::best_schedule(steps, 2 * checkpoints + 1, 1, 2)->recomputed_steps(),
                least[steps]);
    }
    with_one_less = least;
  }
}

TEST(Gradient, BothPassesOfAWaveAreTiledInTime) {
  const Grid grid({.shape = {40, 41, 42}});
  const TimeFunction u("u", grid, {.time_order = 2, .space_order = 8});
  const Function m("m", grid);
  const SparseTimeFunction points("points", grid, {.npoint = 2, .nt = 9});
  const SparseTimeFunction line("line", grid, {.npoint = 5, .nt = 9});
  const Operator op(std::vector{Eq(u.forward(), solve(m * u.dt2() - u.laplace(), u.forward()))} +
                    points.inject(u.forward(), points / m) + line.interpolate(u.dx()));
  const pde::detail::GradientPrograms programs(
      {pde::detail::Internals::data(op).equations, {}, {m}, {pde::detail::field_of(line)}, "", 8},
      {});
  for (const pde::detail::Task task : {pde::detail::Task::record, pde::detail::Task::reverse}) {
    const ir::Program& program = programs.find(pde::detail::Phase::steps, task)->lowered().program;
    const ir::Program placed = compile::optimize_for_cpu(program, cpu::host_machine());
    EXPECT_GT(occurrences(placed, " pipelined"), 0);
    EXPECT_GT(occurrences(placed, " vector "), 0);
  }
  EXPECT_EQ(programs.derivation().kept_by_step.size(), 1U);
  EXPECT_TRUE(programs.derivation().state.at(0).unneeded_level);
}

using RandomGradient = testing::TestWithParam<int>;

TEST_P(RandomGradient, AgreesWithDifferencesOfRuns) {
  int seed = 100 * GetParam();
  while (random_operator(seed).tolerance > 1e-10) ++seed;
  const RandomOperator made = random_operator(seed);
  SCOPED_TRACE(made.text);
  const Operator op(made.equations);
  Random random(seed);
  VjpOptions what;
  std::vector<Values> starts;
  std::vector<Values> directions;
  std::vector<Function> weights;
  for (const Function& field : op.fields()) {
    if (field.dtype() == DType::int32 || field.name().find("coord") != std::string::npos) continue;
    what.wrt.push_back(field);
    what.outputs.push_back(field);
    starts.push_back(values_of(field));
    random.fill(weights.emplace_back(field.zeros_like()), -1, 1);
    directions.push_back(values_of(weights.back()));
    random.fill(weights.back(), -1, 1);
  }
  const auto dot = [](const Values& a, const Values& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const auto total_after = [&](double step) {
    for (std::size_t i = 0; i < starts.size(); ++i) {
      Values moved = starts[i];
      for (std::size_t j = 0; j < moved.size(); ++j) moved[j] += step * directions[i][j];
      assign(what.outputs[i], moved);
    }
    op.apply(made.run);
    double total = 0;
    for (std::size_t i = 0; i < starts.size(); ++i)
      total += dot(values_of(weights[i]), values_of(what.outputs[i]));
    return total;
  };
  double slope = 0;
  for (std::size_t i = 0; const Function& gradient : op.vjp(what, made.run)(weights))
    slope += dot(values_of(gradient), directions[i++]);
  constexpr double step = 1e-7;
  EXPECT_NEAR(slope, (total_after(step) - total_after(-step)) / (2 * step),
              1e-5 * (1 + std::abs(slope)));
}

INSTANTIATE_TEST_SUITE_P(, RandomGradient, seeds(0, 4), testing::PrintToStringParamName());

}  // namespace
}  // namespace outboard::test
