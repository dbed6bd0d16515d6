#include "seismic/imaging.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <memory>
#include <optional>
#include <utility>

#include "common/text.hpp"
#include "seismic/imaging/method.hpp"
#include "seismic/imaging/store.hpp"

namespace outboard::seismic {
namespace {

using app::counted;
using app::plain;

/// A migration saves its sum after so many shots for each worker, who then wait for the slowest.
constexpr std::int64_t shots_in_a_round = 8;

void describe_problem(const Problem& problem, double bytes, const std::string& note) {
  const Observed& observed = problem.observed;
  for (const std::string& warning : observed.warnings) warn(warning);
  for (const std::string& warning : warnings_about(problem.plan)) warn(warning);
  describe_solver(problem.plan, bytes);
  std::int64_t traces = 0;
  for (const ObservedShot& shot : observed.shots) traces += std::ssize(shot.traces);
  fmt::print("gathers: {}, {} of {} samples{}\n", counted(problem.shots(), "shot"),
             counted(traces, "trace"), problem.job().samples(),
             observed.too_near_or_far == 0
                 ? ""
                 : fmt::format("; {} more left out {}", observed.too_near_or_far,
                               problem.imaging.data.offsets ? "by data.offsets"
                                                            : "as too near the source"));
  if (problem.imaging.goal == Goal::fwi)
    fmt::print("bounds: {} to {} m/s\n", plain(problem.bounds.least), plain(problem.bounds.most));
  if (!note.empty()) fmt::print("earlier run: {}\n", note);
  std::fflush(stdout);
}

/// Direct waves outweigh the rest of most gathers, and any fair model has those right.
void warn_if_unlike(const Fit& fit, const Problem& problem) {
  if (!problem.imaging.subtract || fit.modelled == 0 || fit.observed == 0) return;
  const Job& job = problem.job();
  const double size = std::sqrt(fit.observed / fit.modelled);
  const double pitch = std::sqrt(fit.observed_changes / fit.modelled_changes) / size;
  const double likeness = fit.product / std::sqrt(fit.observed * fit.modelled);
  if (pitch > 1.2 || pitch < 1 / 1.2) {
    warn(fmt::format(
        "{}: the gathers' frequencies are {} times those of the modelled traces, so "
        "their wavelet may be of about {} Hz.",
        job.place("source.frequency"), plain(pitch, 2), plain(pitch * job.frequency, 2)));
  }
  if (size > 2 || size < 0.5 || likeness < -0.7) {
    warn(fmt::format(
        "{}: the gathers are {:.3g} times as strong as the modelled traces{}. If only their units "
        "differ, use scale = {:.3g} in [data].{}",
        job.place("data.gathers"), size, likeness < -0.7 ? ", with the opposite sign" : "",
        (likeness < -0.7 ? -1 : 1) * problem.imaging.data.scale / size,
        problem.imaging.goal == Goal::rtm
            ? " If they lack the direct wave, use subtract = false in [rtm]."
            : ""));
  }
}

}  // namespace

void run_imaging(Goal goal, const CommandOptions& options, const Communicator& world) {
  Crew crew;
  std::optional<Problem> problem;
  std::optional<Evaluator> evaluator;
  Fingerprint fingerprint;
  world.together([&] {
    ImagingJob read = read_imaging_job(options.job, goal);
    check_common_job(read.job, world);
    crew = make_crew(world, options.crew);
    problem.emplace(make_problem(std::move(read), available_memory(), crew));
    evaluator.emplace(*problem, crew, available_memory());
    if (!crew.is_first()) return;
    if (problem->imaging.iterates()) load_lbfgsb();
    check_store(*problem);
    fingerprint = fingerprint_of(*problem);
  });
  world.together([&] {
    if (crew.is_first()) create_output_folder(problem->job());
  });

  const RunFolder run(world, problem->job().folder);
  std::unique_ptr<Method> method;
  world.together([&] {
    if (!crew.is_first()) return;
    Resumption earlier = resume(*problem, std::move(fingerprint), options.redo);
    describe_problem(*problem, evaluator->bytes(), earlier.note);
    const std::int64_t workers = world.size() / crew.group.size() * std::ssize(crew.devices);
    method = problem->imaging.iterates() ? make_inversion(*problem, run, std::move(earlier.state))
                                         : make_migration(*problem, run, std::move(earlier.state),
                                                          shots_in_a_round * workers);
  });

  for (bool is_first_tally = true;; is_first_tally = false) {
    Request request;
    world.together([&] {
      if (method) request = method->next();
    });
    std::optional<Tally> tally = evaluator->evaluate(std::move(request), run);
    if (!tally) return;
    world.together([&] {
      if (!method) return;
      if (is_first_tally) warn_if_unlike(tally->fit, *problem);
      method->take(std::move(*tally));
    });
  }
}

}  // namespace outboard::seismic
