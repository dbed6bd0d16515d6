#include "program/state.hpp"

#include <algorithm>

#include "compile/cpu_pipeline.hpp"
#include "compile/gpu_pipeline.hpp"
#include "device/cpu/host.hpp"
#include "ir/symbols.hpp"
#include "outboard/runtime.hpp"
#include "program/stopwatch.hpp"
#include "runtime/gpu/library.hpp"
#include "support/error.hpp"

namespace outboard::program {
namespace {

/// With the defaults that depend on this call or this machine, so that a saved one has them.
Step completed(const State& state, Step step) {
  if (step.rewrite == "offload" && step.options.device.empty()) {
    const std::vector<Device> all = devices();
    step.options.device = all.size() > 1 ? all[1].name : "";
  }
  const Origin& origin = *state.origin;
  const std::vector<ir::Symbol>& scalars = origin.subject.program.scalars;
  const auto scalar = find_named(number_sites(origin.subject.program), step.site, "");
  if (step.rewrite == "specialize" && step.options.values.empty() && scalar &&
      !origin.subject.is_operator) {
    const ir::Value& value =
        origin.example.scalars.at(std::ranges::find(scalars, *scalar) - scalars.begin());
    step.options.values = {is_real(value.type) ? value.real : static_cast<double>(value.integer)};
  }
  return step;
}

StatePointer with_steps(const State& state, Schedule schedule, const std::vector<Step>& steps) {
  const std::size_t earlier = schedule.steps.size();
  for (const Step& step : steps) schedule.steps.push_back(completed(state, step));
  // The earlier program's times are not this one's.
  if (schedule.stopwatch) schedule.stopwatch = std::make_shared<Stopwatch>();
  return std::make_shared<State>(state.origin, schedule, earlier);
}

std::vector<Place> candidates(const State& state, Rewrite::Takes takes) {
  const ir::Program& program = state.draft.program;
  const Lines& lines = state.origin->subject.lines;
  if (takes == Rewrite::Takes::loop) return loop_sites(program, lines);
  if (takes == Rewrite::Takes::array) return array_sites(program, lines);
  if (takes == Rewrite::Takes::number) return number_sites(program);
  return {{{.title = describe({})}, {"program", ir::Type::i64}}};
}

bool is_legal(const State& state, const Step& step) {
  if (find_rewrite(step.rewrite).action != nullptr)
    return static_cast<bool>(take_step(state.draft, step));
  try {
    with_steps(state, state.schedule(), {step});
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::value) throw;
    return false;
  }
  return true;
}

/// How many loops are around the deepest statement at a site. The deepest tend to matter most.
int depth_of_work(const ir::Program& program, const Place& place) {
  int deepest = 0;
  const std::function<void(const ir::Body&, int, bool)> visit = [&](const ir::Body& body, int depth,
                                                                    bool is_inside) {
    for (const ir::Stmt& stmt : body) {
      const std::vector<ir::Symbol> own =
          is_any<ir::For, ir::Map>(stmt) ? declared_by(stmt) : std::vector<ir::Symbol>();
      const bool enters = is_inside || std::ranges::count(own, place.symbol) > 0;
      const int inner = depth + static_cast<int>(own.size());
      if (enters) deepest = std::max(deepest, inner);
      for (const ir::Body* each : bodies(stmt)) visit(*each, inner, enters);
    }
  };
  visit(program.body, 0, false);
  return deepest;
}

}  // namespace

State::State(std::shared_ptr<const Origin> from, const Schedule& schedule, std::size_t earlier)
    : origin(std::move(from)),
      planner(origin->subject, schedule),
      verdict(planner.judge(origin->example)),
      draft(planner.draft(verdict, earlier)) {}

StatePointer first_state(Origin origin) {
  return std::make_shared<State>(std::make_shared<Origin>(std::move(origin)),
                                 Schedule{.optimizes = false});
}

StatePointer rewritten(const State& state, std::string_view name, const Site& site,
                       const RewriteOptions& options) {
  try {
    return with_steps(state, state.schedule(),
                      {{std::string(find_rewrite(name).name), site, options}});
  } catch (const Error& error) {
    constexpr std::string_view numbering = "step 1, ";
    const std::string_view text = error.what();
    if (!text.starts_with(numbering)) throw;
    fail(error.kind(), {}, "cannot {}", text.substr(numbering.size()));
  }
}

StatePointer optimized(const State& state, const std::string& device) {
  if (!device.empty()) check_device(device);
  Schedule schedule = state.schedule();
  schedule.optimizes = true;
  schedule.device = device;
  return with_steps(state, schedule, {});
}

StatePointer replayed(const State& state, const std::string& path) {
  const Schedule saved = load_schedule(path);
  Schedule schedule = state.schedule();
  if (saved.optimizes) {
    schedule.optimizes = true;
    schedule.device = saved.device;
  }
  std::size_t number = 0;
  try {
    for (const Step& step : saved.steps) {
      ++number;
      find_rewrite(step.rewrite);
    }
    number = 0;
    if (!saved.device.empty()) check_device(saved.device);
    return with_steps(state, schedule, saved.steps);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::value) throw;
    fail(error.kind(), {}, "{} does not fit this program: {}{}", path,
         number > 0 ? fmt::format("step {}: ", number) : "", error.what());
  }
}

StatePointer with_stopwatch(const State& state) {
  Schedule schedule = state.schedule();
  schedule.stopwatch = std::make_shared<Stopwatch>();
  return with_steps(state, schedule, {});
}

StatePointer without_passes(const State& state, const std::vector<std::string>& passes) {
  Schedule schedule = state.schedule();
  schedule.skipped = passes;
  return with_steps(state, schedule, {});
}

ir::Program placed(const State& state, const Gpu* gpu, std::vector<compile::Snapshot>* history) {
  const Plan plan = state.planner.plan(state.verdict, history);
  const bool is_paced = state.origin->subject.is_operator;
  if (gpu == nullptr) {
    return compile::optimize_for_cpu(plan.program, cpu::host_machine(),
                                     {.paces_time_loops = is_paced, .directions = plan.directions});
  }
  return compile::optimize_for_gpu(plan.program, *gpu, runtime::device_routines(),
                                   {.paces_time_loops = is_paced, .directions = plan.directions});
}

std::vector<Site> sites(const State& state) {
  std::vector<Site> all;
  for (const Rewrite::Takes takes : {Rewrite::Takes::loop, Rewrite::Takes::array}) {
    for (const Place& place : candidates(state, takes)) all.push_back(place.site);
  }
  return all;
}

std::vector<Site> matches(const State& state, std::string_view name) {
  const Rewrite& row = find_rewrite(name);
  std::vector<Place> places = candidates(state, row.takes);
  const RewriteOptions options =
      name == "offload" ? completed(state, {"offload", {}, {}}).options : RewriteOptions();
  std::erase_if(places, [&](const Place& place) {
    return !is_legal(state, {std::string(name), place.site, options});
  });
  std::vector<std::pair<int, Site>> ranked;
  for (const Place& place : places)
    ranked.emplace_back(-depth_of_work(state.draft.program, place), place.site);
  std::ranges::stable_sort(ranked, {}, &std::pair<int, Site>::first);
  std::vector<Site> found;
  for (const auto& [rank, site] : ranked) found.push_back(site);
  return found;
}

}  // namespace outboard::program
