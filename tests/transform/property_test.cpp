// Random programs get random sequences of rewrites. OUTBOARD_TEST_SEEDS=FIRST..END runs other seeds
// than the usual few hundred.

#include <fmt/format.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <stdexcept>

#include "compile/cpu_pipeline.hpp"
#include "helpers/program.hpp"
#include "helpers/random_programs.hpp"
#include "ir/printer.hpp"
#include "ir/sites.hpp"
#include "ir/traverse.hpp"
#include "ir/verifier.hpp"
#include "transform/bin_points.hpp"
#include "transform/carry_in_variables.hpp"
#include "transform/eliminate_common_subexpressions.hpp"
#include "transform/factorize.hpp"
#include "transform/fold_constants.hpp"
#include "transform/fold_ring.hpp"
#include "transform/form_accumulations.hpp"
#include "transform/form_multiply_adds.hpp"
#include "transform/forward_variables.hpp"
#include "transform/fuse_loops.hpp"
#include "transform/fuse_maps.hpp"
#include "transform/hoist_invariants.hpp"
#include "transform/hoist_loads.hpp"
#include "transform/hoist_time_invariants.hpp"
#include "transform/interchange.hpp"
#include "transform/lift_divisions.hpp"
#include "transform/lower_to_loops.hpp"
#include "transform/pace_loop.hpp"
#include "transform/parallelize.hpp"
#include "transform/peel_seams.hpp"
#include "transform/place_on_host.hpp"
#include "transform/prefetch_rows.hpp"
#include "transform/remove_dead_code.hpp"
#include "transform/share_shifted_parts.hpp"
#include "transform/sink_loop.hpp"
#include "transform/split_array_reduction.hpp"
#include "transform/split_local_arrays.hpp"
#include "transform/split_reduction.hpp"
#include "transform/split_scatter.hpp"
#include "transform/swap_statements.hpp"
#include "transform/tile.hpp"
#include "transform/tile_in_time.hpp"
#include "transform/unroll_and_jam.hpp"
#include "transform/unroll_short_loops.hpp"
#include "transform/vectorize.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;
using Counts = std::map<std::string, int>;

constexpr double rounding = 1e-4;

void demand(const testing::AssertionResult& result) {
  if (!result) throw std::runtime_error(result.message());
}

/// One random program, and the rewrites that it has had.
class Trial {
 public:
  Trial(int seed, Counts& accepted)
      : choose_(seed),
        source_(random_program(choose_)),
        program_(well_formed(source_.text)),
        start_(program_, source_.scalars, seed),
        expected_(start_),
        accepted_(accepted) {}

  void rewrite_at_random() {
    expected_ = interpreted(program_, start_);
    for (int i = choose_.between(0, 9); i > 0; --i) rewrite_maps();
    apply("lower_to_loops", lower_to_loops(program_));
    for (int i = choose_.between(0, 3); i > 0; --i) rewrite_nests();
    if (choose_.percent(75)) {
      for (const Symbol& loop : all_loops(program_.body)) {
        if (loop != time_) apply_to(loop, "parallelize", parallelize(program_, loop));
      }
      if (choose_.percent(80)) schedule_time();
    }
    for (int i = choose_.between(3, 9); i > 0; --i) rewrite_loops();
    for (int i = choose_.between(0, 4); i > 0; --i) rewrite_nests();
    rewrite_as_tasks();
    apply("place_on_host", place_on_host(program_));
    for (int i = choose_.between(0, 2); i > 0; --i) rewrite_loops();
    const std::string text = print(program_);
    if (print(well_formed(text)) != text) throw std::runtime_error("it reads back differently");
  }

  void optimize() {
    expected_ = interpreted(program_, start_);
    const Machine machine{.vector_bytes = choose_.among({16, 32, 64}),
                          .vector_registers = choose_.among({16, 32}),
                          .has_fma = choose_.percent(50)};
    apply("optimize_for_cpu",
          compile::optimize_for_cpu(program_, machine, {.tile_in_time = choose_.percent(75)}),
          rounding);
  }

  void compile() {
    const runtime::Kernel kernel = kernel_for(program_);
    const bool uses_vector_maths = c_text(program_).find("_ZGV") != std::string::npos;
    for (const int threads : {1, 2, 5}) {
      history_ += fmt::format("compiled, on {} threads\n", threads);
      State state = start_;
      kernel.run(state.arguments(), host_, threads);
      demand(state.matches(expected_, uses_vector_maths ? rounding : 0));
    }
  }

  [[nodiscard]] std::string story() const {
    return fmt::format("{}\nscalars: {}\n{}{}", source_.text, fmt::join(source_.scalars, ", "),
                       history_, print(program_));
  }

 private:
  void apply(const std::string& name, const Outcome<Program>& outcome, double tolerance = 0,
             const std::string& details = "") {
    if (!outcome || print(*outcome) == print(program_)) return;
    history_ += name + details + "\n";
    ++accepted_[name];
    program_ = *outcome;
    if (const auto fault = verify(program_)) throw std::runtime_error(*fault);
    State result = interpreted(program_, start_, host_);
    demand(result.matches(expected_, tolerance));
    expected_ = std::move(result);
  }

  void apply_to(const Symbol& loop, const std::string& name, const Outcome<Program>& outcome) {
    apply(name, outcome, 0, " at " + loop.name());
  }

  void rewrite_expressions() {
    const bool is_exact = program_.arithmetic == Arithmetic::ieee;
    switch (choose_.between(0, 2)) {
      case 0: return apply("fold_constants", fold_constants(program_), is_exact ? 0 : rounding);
      case 1: return apply("factorize", factorize(program_), is_exact ? 0 : rounding);
      default: return apply("form_multiply_adds", form_multiply_adds(program_), rounding);
    }
  }

  void rewrite_maps() {
    const std::vector<Symbol> loops = all_loops(program_.body);
    if (loops.empty()) return;
    const Symbol loop = choose_.among(loops);
    switch (choose_.between(0, 12)) {
      case 0:
      case 1: return apply("fold_ring", fold_ring(program_, named(program_, "u"), loops[0]));
      case 2:
      case 10: return apply("lift_divisions", lift_divisions(program_), rounding);
      case 3:
        return apply("hoist_time_invariants",
                     hoist_time_invariants(program_, choose_.among({1, 50})),
                     program_.arithmetic == Arithmetic::ieee ? 0 : rounding);
      case 4: return apply_to(loop, "parallelize", parallelize(program_, loop));
      case 5: return reorder(loop);
      case 6: return apply("share_shifted_parts", share_shifted_parts(program_, 1));
      case 7:
      case 8:
        for (const Stmt& stmt : find_loop(program_, loops[0]).body) {
          if (const auto fused = fuse_maps(program_, stmt)) return apply("fuse_maps", fused);
        }
        return;
      case 9:
        if (const Body steps = find_loop(program_, loops[0]).body; !steps.empty()) {
          apply("swap_statements", swap_statements(program_, choose_.among(steps)));
        }
        return;
      case 11: return apply("unroll_short_loops", unroll_short_loops(program_, 4));
      default: return rewrite_expressions();
    }
  }

  /// Most of these apply at few loops, so each is offered all of them.
  void rewrite_nests() {
    std::vector<Symbol> loops = all_loops(program_.body);
    if (loops.empty() || loops.size() > 40) return;
    std::ranges::rotate(loops, loops.begin() + choose_.between(0, int(loops.size()) - 1));
    const auto anywhere = [&](const char* name,
                              const std::function<Outcome<Program>(const Symbol&)>& rewrite,
                              double tolerance = 0) {
      for (const Symbol& loop : loops) {
        if (const auto outcome = rewrite(loop))
          return apply(name, outcome, tolerance, " at " + loop.name());
      }
    };
    const auto split = [&](const Symbol& loop) -> Outcome<Program> {
      const auto reduction = find_reduction(program_, loop);
      if (!reduction) return reduction.refusal();
      return choose_.percent(50) ? reduce_in_blocks(program_, *reduction, 2, loop.twin())
                                 : reduce_in_lanes(program_, *reduction, 2, choose_.between(0, 2));
    };
    const auto split_arrays = [&](const Symbol& loop) -> Outcome<Program> {
      const auto reduction = find_array_reduction(program_, loop);
      if (!reduction) return reduction.refusal();
      return reduce_arrays_in_blocks(program_, *reduction, 2, loop.twin());
    };
    switch (choose_.between(0, 7)) {
      case 0: return anywhere("fuse_loops", [&](auto& loop) { return fuse_loops(program_, loop); });
      case 1:
        return anywhere("sink_loop", [&](auto& loop) { return sink_loop(program_, loop, 3); });
      case 2: return anywhere("split_reduction", split, rounding);
      case 3:
        return anywhere("split_scatter",
                        [&](auto& loop) { return split_scatter(program_, loop, 3); });
      case 4: return apply("hoist_loads", hoist_loads(program_));
      case 5:
        apply("carry_in_variables", carry_in_variables(program_));
        apply("peel_seams", peel_seams(program_));
        return apply("forward_variables", forward_variables(program_));
      case 6:
        anywhere("split_array_reduction", split_arrays, rounding);
        return apply("remove_dead_code", remove_dead_code(program_));
      default: return apply("form_accumulations", form_accumulations(program_), rounding);
    }
  }

  void reorder(const Symbol& loop) {
    switch (choose_.between(0, 2)) {
      case 0: return apply_to(loop, "interchange", interchange(program_, loop));
      case 1: return apply_to(loop, "run_on_threads", run_on_threads(program_, loop));
      default: break;
    }
    std::vector<std::optional<Expr>> sizes(choose_.between(1, 3));
    for (std::optional<Expr>& size : sizes) {
      if (choose_.percent(70)) size = choose_.between(1, 7);
      if (choose_.percent(10)) size = Expr(program_.scalars[0]);
    }
    const Outcome<Tiled> tiled = tile(program_, loop, sizes);
    if (tiled) apply_to(loop, "tile", tiled->program);
  }

  void rewrite_loops() {
    const std::vector<Symbol> loops = all_loops(program_.body);
    if (loops.empty() || loops.size() > 60) return;
    const Symbol loop = choose_.among(loops);
    switch (choose_.between(0, 9)) {
      case 0: return apply("hoist_invariants", hoist_invariants(program_));
      case 1:
        return apply("eliminate_common_subexpressions", eliminate_common_subexpressions(program_));
      case 2: return rewrite_expressions();
      case 3:
        return apply_to(loop, "unroll_and_jam",
                        unroll_and_jam(program_, loop, choose_.between(2, 3)));
      case 4:
      case 5:
      case 6: return schedule_rows(loop);
      default: return reorder(loop);
    }
  }

  void schedule_rows(const Symbol& outer) {
    const std::vector<For> loops = perfect_nest(find_loop(program_, outer));
    const Symbol& columns = loops.back().range.var;
    const VectorUnit unit{choose_.among({16, 32, 64}), choose_.percent(50)};
    apply_to(columns, "vectorize", vectorize(program_, columns, unit));
    if (loops.size() < 3) return;
    const Symbol& planes = loops[loops.size() - 3].range.var;
    apply_to(planes, "prefetch_rows", prefetch_rows(program_, planes, columns));
  }

  void rewrite_as_tasks() {
    const std::vector<Symbol> loops = all_loops(program_.body);
    if (loops.empty() || loops.size() > 40) return;
    for (const Symbol& loop : loops) {
      if (const auto split = split_local_arrays(program_, loop, 4))
        return apply_to(loop, "split_local_arrays", split);
    }
    const Symbol& loop = loops[loops.size() / 2];
    apply_to(loop, "interleave_vectors", interleave_vectors(program_, loop, {64}, 2));
  }

  void schedule_time() {
    if (std::ranges::count(all_loops(program_.body), time_) == 0) return;
    const std::size_t axes = choose_.between(1, program_.buffers[0].shape.size() > 2 ? 2 : 1);
    for (const Stmt& stmt : find_loop(program_, time_).body) {
      if (const auto* loop = stmt.as<For>()) {
        apply_to(loop->range.var, "bin_points", bin_points(program_, time_, loop->range.var, axes));
      }
    }
    const Outcome<Skewing> skewing = find_skewing(program_, time_, axes);
    TimeTileSizes sizes{choose_.between(1, 5), choose_.between(1, 5), choose_.between(1, 5)};
    if (const PaceVariables pace; choose_.percent(50)) {
      apply("pace_loop", pace_loop(program_, time_, {}, pace));
      sizes = {pace.depth, pace.front, pace.strip};
    }
    if (skewing) apply("tile_in_time", tile_in_time(program_, *skewing, sizes));
  }

  Choices choose_;
  RandomProgram source_;
  Program program_;
  Symbol time_ = named(program_, "t");
  State start_;
  State expected_;
  Counts& accepted_;
  std::string history_;
  Host host_{[this](const TimeLoopState&) {
    return Pace{choose_.between(1, 8), choose_.between(1, 5), choose_.between(1, 6),
                choose_.between(1, 6), choose_.between(1, 40)};
  }};
};

/// Runs a trial for each seed, compiles some, and counts the rewrites that changed a program.
Counts run_trials(int first, int end, int compile_every, void (Trial::*change)()) {
  if (const char* seeds = std::getenv("OUTBOARD_TEST_SEEDS")) {
    const std::string range = seeds;
    first = std::stoi(range);
    end = std::stoi(range.substr(range.find("..") + 2));
  }
  Counts accepted;
  int failures = 0;
  for (int seed = first; seed < end && failures < 5; ++seed) {
    Trial trial(seed, accepted);
    try {
      (trial.*change)();
      if (seed % compile_every == 0) trial.compile();
    } catch (const std::exception& error) {
      ++failures;
      ADD_FAILURE() << "seed " << seed << ": " << error.what() << "\n" << trial.story();
    }
  }
  return accepted;
}

TEST(RandomPrograms, KeepTheirValuesUnderRandomRewrites) {
#ifdef __SANITIZE_ADDRESS__
  // All the seeds would take ten minutes, and fewer do not reach every rewrite.
  EXPECT_FALSE(run_trials(0, 32, 6, &Trial::rewrite_at_random).empty());
#else
  Counts accepted = run_trials(0, 320, 6, &Trial::rewrite_at_random);
  for (const char* name : {"bin_points",
                           "eliminate_common_subexpressions",
                           "factorize",
                           "fold_constants",
                           "fold_ring",
                           "form_multiply_adds",
                           "fuse_maps",
                           "share_shifted_parts",
                           "swap_statements",
                           "hoist_invariants",
                           "hoist_time_invariants",
                           "interchange",
                           "lift_divisions",
                           "lower_to_loops",
                           "pace_loop",
                           "parallelize",
                           "place_on_host",
                           "prefetch_rows",
                           "run_on_threads",
                           "tile",
                           "tile_in_time",
                           "unroll_and_jam",
                           "vectorize",
                           "unroll_short_loops",
                           "fuse_loops",
                           "sink_loop",
                           "split_reduction",
                           "split_scatter",
                           "split_local_arrays",
                           "interleave_vectors",
                           "hoist_loads",
                           "forward_variables",
                           "remove_dead_code"}) {
    EXPECT_GE(accepted[name], 5) << name;
  }
#endif
}

TEST(RandomPrograms, KeepTheirValuesThroughTheCpuPipeline) {
  EXPECT_GE(run_trials(1000, 1080, 8, &Trial::optimize)["optimize_for_cpu"], 5);
}

}  // namespace
}  // namespace outboard::transform
