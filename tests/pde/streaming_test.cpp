// Saved steps that are several times the size of a device's memory.

#include "gpu/strict/strict.hpp"
#include "helpers/gpu_program.hpp"
#include "helpers/surroundings.hpp"
#include "ir/traverse.hpp"
#include "pde/trial.hpp"

namespace outboard::test {
namespace {

using namespace pde;

constexpr std::int64_t levels = 100;

struct Case {
  const char* name;
  int factor;  ///< Steps for each saved level.
  bool reads;
  bool writes;
  /// The equations, given the saved field and a ring.
  std::vector<Eq> (*equations)(const TimeFunction& saved, const TimeFunction& u);
};

Eq forward(const TimeFunction& u) { return {u.forward(), 2 * u - u.backward() + u.laplace() / 8}; }
Eq backward(const TimeFunction& u) { return {u.backward(), 2 * u - u.forward() + u.laplace() / 8}; }

std::vector<Eq> saved_wave(const TimeFunction& saved, const TimeFunction& /*u*/) {
  const SparseFunction source("source", saved.grid(), {.coordinates = {{3.5, 7.25}}});
  return std::vector{forward(saved)} + source.inject(saved.forward(), 0.01);
}

std::vector<Eq> snapshots(const TimeFunction& saved, const TimeFunction& u) {
  return {forward(u), Eq(saved, u)};
}

std::vector<Eq> gradient(const TimeFunction& saved, const TimeFunction& u) {
  return {backward(u), Inc(Function("gradient", u.grid()), u * saved.dt2())};
}

std::vector<Eq> image(const TimeFunction& saved, const TimeFunction& u) {
  return {backward(u), Inc(Function("image", u.grid()), u * saved)};
}

std::vector<Eq> reversed(const TimeFunction& saved, const TimeFunction& u) {
  const Grid grid = u.grid();
  const Expr last_first =
      saved[{levels - 1 - grid.time_dim(), grid.dimensions()[0], grid.dimensions()[1]}];
  return {Eq(u.forward(), u / 2 + last_first)};
}

std::vector<Eq> stack(const TimeFunction& saved, const TimeFunction& u) {
  return {backward(u), Inc(saved, u)};
}

class Streaming : public testing::TestWithParam<Case> {
 protected:
  [[nodiscard]] TimeFunctionOptions saving() const {
    TimeFunctionOptions options{.time_order = 2, .space_order = 4, .save = levels};
    if (factor > 1)
      options.time_dim = ConditionalDimension("some", grid.time_dim(), {.factor = factor});
    return options;
  }

  [[nodiscard]] Operator started() const {
    const TimeFunction u("u", grid, {.time_order = 2, .space_order = 4});
    Random random(1);
    random.fill(u, -1, 1);
    random.fill(saved, -1, 1);
    return Operator(GetParam().equations(saved, u));
  }

  [[nodiscard]] ApplyOptions on(const std::string& device) const {
    return {.time_m = 1, .time_M = (levels - 2) * factor, .dt = 1.0, .device = device};
  }

  static runtime::Accelerator& gpu() {
    strict::install();
    return *runtime::select_device("strict", {});
  }

  const int factor = GetParam().factor;
  const Grid grid{{.shape = {19, 37}, .extent = {18, 36}}};
  const TimeFunction saved{"saved", grid, saving()};
  const Trial trial{started()};
  const Values expected = trial.applied({on("cpu")});
  const double saved_bytes = static_cast<double>(saved.nbytes());
  const std::int64_t cap = saved.nbytes() / 4;
  const ScopedVariable limit{"OUTBOARD_DEVICE_MEMORY", std::to_string(cap)};
};

TEST_P(Streaming, GivesTheValuesOfTheCpuWithinTheCap) {
  // The pool lets go of what earlier tests have left when it next hears of the cap.
  std::ignore = gpu().allocate(cap / 2, "a block");
  const strict::Scope scope;
  EXPECT_LT(relative_error(trial.applied({on(scope.name())}), expected), 1e-6);
  const strict::Statistics done = scope.statistics();
  EXPECT_LE(done.peak_bytes, cap);
  // Each level crosses at most once each way, and only if it must.
  const auto times = [&](std::int64_t bytes) { return static_cast<double>(bytes) / saved_bytes; };
  EXPECT_NEAR(times(done.bytes_uploaded), GetParam().reads ? 1 : 0, 0.35);
  EXPECT_NEAR(times(done.bytes_downloaded), GetParam().writes ? 1 : 0, 0.35);
}

TEST_P(Streaming, HidesTheCopiesBehindTheKernels) {
  // On the double's clock, a level crosses in the time of one kernel for each of its steps.
  static constexpr double kernel_seconds = 1e-3;
  const double level_bytes = saved_bytes / levels;
  const strict::Scope scope({.link_bytes_per_second = level_bytes / (factor * kernel_seconds),
                             .kernel_seconds = [](const auto&) { return kernel_seconds; }});
  std::ignore = trial.offloaded(on(""), gpu(), trial.placed(on(""), gpu()));
  const strict::Statistics done = scope.statistics();
  EXPECT_GT(done.copy_seconds, 0.3 * done.kernel_seconds);
  EXPECT_LT(done.seconds - done.kernel_seconds, 0.2 * done.copy_seconds);
}

TEST_P(Streaming, NeedsEachWaitInTheLoop) {
  const ir::Program program = trial.placed(on(""), gpu());
  const auto is_right = [&](const ir::Program& changed) {
    return std::ranges::all_of(strict::orders(), [&](const strict::Settings& order) {
      const strict::Scope scope(order);
      return relative_error(trial.offloaded(on(""), gpu(), changed), expected) < 1e-6;
    });
  };
  EXPECT_TRUE(is_right(program));
  std::vector<ir::Stmt> waits;
  for_each_stmt(program.body, [&](const ir::Stmt& outer) {
    if (outer.as<ir::For>() == nullptr) return;
    ir::for_each_stmt({outer}, [&](const ir::Stmt& stmt) {
      if (stmt.as<ir::Wait>() != nullptr) waits.push_back(stmt);
    });
  });
  EXPECT_EQ(std::ssize(waits), int{GetParam().reads} + int{GetParam().writes});
  for (const ir::Stmt& wait : waits) {
    ir::Program changed = program;
    changed.body = rewrite(program.body, [&](const ir::Stmt& stmt) {
      return stmt == wait ? ir::Body() : ir::Body{stmt};
    });
    EXPECT_FALSE(is_right(changed)) << "queue " << wait.as<ir::Wait>()->queue;
  }
}

INSTANTIATE_TEST_SUITE_P(, Streaming,
                         testing::Values(Case{"EveryStep", 1, false, true, saved_wave},
                                         Case{"Snapshots", 3, false, true, snapshots},
                                         Case{"EveryStepBackwards", 1, true, false, gradient},
                                         Case{"SnapshotsBackwards", 3, true, false, image},
                                         Case{"ReversedIndex", 1, true, false, reversed},
                                         Case{"BothWays", 1, true, true, stack}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace outboard::test
