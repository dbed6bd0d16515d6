#include "ode/ivp.hpp"

#include <algorithm>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/mapping.hpp"
#include "outboard/array/shape.hpp"

namespace outboard::ode {

using namespace array;

namespace {

constexpr std::string_view ivp_caller = "solve_ivp";

/// What is kept of a solve's steps.
class Recorder {
 public:
  Recorder(const System& system, const Wanted& wanted)
      : problem_(system.problem()),
        t_eval_(wanted.t_eval),
        states_(system.shape(), system.dtype(),
                t_eval_ ? std::optional(shape_of(*t_eval_)[0]) : std::nullopt) {
    if (t_eval_) {
      sampler_.emplace(problem_, *t_eval_,
                       [this](const Expr&, const Formula& state) { states_.add({state}); });
    } else {
      times_.emplace(Shape(), DType::float64);
      keep(problem_.t0, elements_of(problem_.y0));
      // As in SciPy, an empty span counts as a step.
      only_if(equal(problem_.t0, problem_.t1),
              [&] { keep(problem_.t0, elements_of(problem_.y0)); });
    }
    if (wanted.dense_output) pieces_.emplace(system);
    for (const TracedEvent& event : wanted.events) watches_.emplace_back(system, event);
  }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() = default;

  [[nodiscard]] Expr observe(const Step& step) const {
    Expr interpolates = ir::boolean(pieces_.has_value());
    if (sampler_) interpolates = interpolates || sampler_->is_due(step.t_next);
    for (const Watch& watch : watches_) interpolates = interpolates || watch.detect(step);
    only_if(interpolates, step.complete);

    const auto [stops, until] = find_end(step);
    for (const Watch& watch : watches_) watch.note(step, until);
    if (pieces_) pieces_->add(step, until);
    if (sampler_) {
      sampler_->sample(step, until);
    } else {
      either(
          stops, [&] { keep(until, step.at(until)); },
          [&] { keep(until, elements_of(step.y_next)); });
    }
    // Without this, fixed steps might wait for an event for ever.
    if (watches_.empty() || problem_.method.is_adaptive()) return stops;
    return let(stops || !all_elements(step.y_next, is_finite));
  }

  [[nodiscard]] Solved finish(const Ending& ending) const {
    if (!problem_.method.is_adaptive()) {
      only_if(equal(ending.outcome, static_cast<int>(Outcome::not_finite)), [&] {
        states_.cut_to(states_.count_finite());
        if (pieces_) pieces_->cut_to_finite();
      });
    }
    const Expr count = states_.count();
    const Array t =
        times_ ? times_->rows({count}) : generate({count}, DType::float64, [&](const Place& place) {
          return convert(element(*t_eval_, place), DType::float64);
        });
    const bool factors = std::holds_alternative<Rosenbrock>(problem_.method.tableau);
    Solved solved{t,
                  moveaxis(states_.rows({count}), 0, -1),
                  integer(ending.outcome),
                  integer(ending.evaluations),
                  integer(ending.jacobians),
                  integer(factors ? ending.attempts : 0)};
    if (pieces_) solved.pieces = pieces_->pieces();
    for (const Watch& watch : watches_) {
      solved.t_events.push_back(watch.times());
      solved.y_events.push_back(watch.states());
    }
    return solved;
  }

 private:
  void keep(const Expr& time, const Formula& state) const {
    times_->add_number(time);
    states_.add({state});
  }

  /// Whether an event ends the solve in this step, and where the step or the first such event ends.
  [[nodiscard]] std::pair<Expr, Expr> find_end(const Step& step) const {
    const Expr direction = problem_.direction();
    Expr stops = ir::boolean(false);
    Expr until = step.t_next;
    for (const Watch& watch : watches_) {
      const Expr ends = watch.locate(step);
      const Expr is_first = ends && less(direction * watch.root(), direction * until);
      until = let(select(is_first, watch.root(), until), "until");
      stops = stops || ends;
    }
    return {stops, until};
  }

  const Problem& problem_;
  std::optional<Array> t_eval_;
  Log states_;
  std::optional<Log> times_;
  std::optional<Sampler> sampler_;
  std::optional<PieceLog> pieces_;
  std::vector<Watch> watches_;
};

}  // namespace

Solved trace_ivp(const Method& method, const Traceable& f, const Array& y0,
                 const Settings& settings, const Wanted& wanted) {
  const Problem problem = pose(ivp_caller, method, f, y0, settings);
  if (wanted.t_eval) check_times(ivp_caller, problem, *wanted.t_eval);
  perform(ivp_caller, [&] {
    for (const TracedEvent& event : wanted.events) {
      const Expr count = convert(number_of(event.terminal), DType::float64).real;
      check(at_most(like(count, 0), count) && equal(count, op(ir::OpCode::floor, {count})),
            Error::Kind::value, "an event's terminal must be a boolean, or a count of events.");
    }
    check(all_elements(problem.y0, is_finite), Error::Kind::value, "y0 must be finite.");
  });
  const System system(problem);
  const Recorder recorder(system, wanted);
  return recorder.finish(
      integrate(system, [&](const Step& step) { return recorder.observe(step); }));
}

int status_of(Outcome outcome) { return std::max(static_cast<int>(outcome), -1); }

std::string_view message_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::too_many_steps:
      return "The solver has taken max_steps steps. If the problem is stiff, try Rodas.";
    case Outcome::not_finite: return "The state or the right-hand side is not finite (NaN or inf).";
    case Outcome::step_too_small: return "Required step size is less than spacing between numbers.";
    case Outcome::event: return "A termination event occurred.";
    default: return "The solver successfully reached the end of the integration interval.";
  }
}

}  // namespace outboard::ode
