#include <algorithm>
#include <list>

#include "array/control.hpp"
#include "ode/ensemble.hpp"
#include "ode/ivp.hpp"
#include "outboard/ode.hpp"
#include "support/error.hpp"
#include "support/lock.hpp"

namespace outboard::ode {
namespace {

using Arrays = std::vector<Array>;

/// What a program depends on besides its arguments.
struct Form {
  const Method* method;
  std::string device;
  std::vector<Function> events;
  bool has_t_eval;
  bool has_first_step;
  bool has_dt;
  bool dense_output;
  enum class Kind : std::uint8_t { one, members, members_with_params } kind;
  friend bool operator==(const Form&, const Form&) = default;
};

Form form_of(const Options& options, Form::Kind kind) {
  if (array::is_tracing())
    fail(Error::Kind::unsupported, {}, "a solver cannot be called inside a compiled function.");
  Form form{&method_named(options.method),
            options.device,
            {},
            options.t_eval.has_value(),
            options.first_step.has_value(),
            options.dt.has_value(),
            options.dense_output,
            kind};
  for (const Event& event : options.events) form.events.push_back(event.function);
  return form;
}

/// Takes arrays from a list, in order.
class Reader {
 public:
  explicit Reader(const Arrays& arrays) : rest_(arrays) {}
  Array next() { return std::exchange(rest_, rest_.subspan(1)).front(); }
  std::optional<Array> next_if(bool is_there) {
    return is_there ? std::optional(next()) : std::nullopt;
  }
  [[nodiscard]] Arrays rest() const { return {rest_.begin(), rest_.end()}; }

 private:
  std::span<const Array> rest_;
};

Arrays arguments_for(std::pair<double, double> t_span, const Array& y0, const Options& options) {
  Arrays all{y0,           t_span.first,     t_span.second,    options.rtol,
             options.atol, options.max_step, options.max_steps};
  if (options.first_step) all.emplace_back(*options.first_step);
  if (options.dt) all.emplace_back(*options.dt);
  if (options.t_eval) all.emplace_back(*options.t_eval);
  for (const Event& event : options.events)
    all.insert(all.end(), {event.terminal, event.direction});
  all.insert(all.end(), options.args.begin(), options.args.end());
  return all;
}

Arrays trace(const Function& f, const Form& form, const Arrays& arguments) {
  Reader in(arguments);
  const Array y0 = in.next();
  const Settings settings{in.next(),
                          in.next(),
                          in.next(),
                          in.next(),
                          in.next(),
                          in.next(),
                          in.next_if(form.has_first_step),
                          in.next_if(form.has_dt)};
  const auto with_args = [&in](const Function& function,
                               const std::optional<Array>& own = {}) -> Traceable {
    return [&in, &function, own](const Array& t, const Array& y) {
      Arrays all = in.rest();
      if (own) all.insert(all.begin(), *own);
      all.insert(all.begin(), {t, y});
      return function(all);
    };
  };
  Wanted wanted{in.next_if(form.has_t_eval), form.dense_output};
  if (form.kind != Form::Kind::one) {
    const auto params = in.next_if(form.kind == Form::Kind::members_with_params);
    const auto with_own = [&](const std::optional<Array>& own) { return with_args(f, own); };
    return trace_ensemble(*form.method, with_own, y0, params, settings, wanted.t_eval).all();
  }
  for (const Function& event : form.events)
    wanted.events.push_back({with_args(event), in.next(), in.next()});

  const auto& [t, y, outcome, nfev, njev, nlu, pieces, t_events, y_events] =
      trace_ivp(*form.method, with_args(f), y0, settings, wanted);
  Arrays all{t, y, outcome, nfev, njev, nlu};
  for (std::size_t i = 0; i < t_events.size(); ++i)
    all.insert(all.end(), {t_events[i], y_events[i]});
  if (pieces) all.insert(all.end(), {pieces->times, pieces->sizes, pieces->terms});
  return all;
}

}  // namespace

void Function::require_count(std::size_t taken, std::size_t given) {
  if (taken == given) return;
  fail(Error::Kind::type, {}, "a function takes {} arguments after t and y, but it is given {}.",
       taken - 2, given - 2);
}

Array DenseOutput::operator()(const Array& t) const {
  static const detail::Traced program({});
  Arrays arguments = pieces_;
  arguments.push_back(t);
  return program(arguments, [](const Arrays& given) {
    return Arrays{evaluate({given[0], given[1], given[2]}, given[3])};
  })[0];
}

struct Solver::Data {
  Function f;
  /// The latest first. It is used under `lock_tables`.
  std::list<std::pair<Form, detail::Traced>> programs{};

  detail::Traced program_for(const Form& form) {
    constexpr std::size_t most_programs = 32;
    std::list<std::pair<Form, detail::Traced>> dropped;
    const auto lock = lock_tables();
    const auto found = std::ranges::find(programs, form, &std::pair<Form, detail::Traced>::first);
    if (found != programs.end()) return found->second;
    if (programs.size() == most_programs)
      dropped.splice({dropped.end()}, programs, --programs.end());
    return programs.emplace_front(form, JitOptions{.device = form.device}).second;
  }
};

Solver::Solver(Function f) : data_(std::make_shared<Data>(Data{std::move(f)})) {}

Result Solver::operator()(std::pair<double, double> t_span, const Array& y0,
                          const Options& options) const {
  const Form form = form_of(options, Form::Kind::one);
  const Arrays results =
      data_->program_for(form)(arguments_for(t_span, y0, options),
                               [&](const Arrays& given) { return trace(data_->f, form, given); });

  Reader out(results);
  Result result{out.next(), out.next()};
  const auto outcome = static_cast<Outcome>(out.next().item<std::int64_t>());
  result.status = status_of(outcome);
  result.message = message_of(outcome);
  result.success = result.status >= 0;
  for (std::int64_t* count : {&result.nfev, &result.njev, &result.nlu})
    *count = out.next().item<std::int64_t>();
  while (result.t_events.size() < options.events.size()) {
    result.t_events.push_back(out.next());
    result.y_events.push_back(out.next());
  }
  if (options.dense_output) result.sol = DenseOutput(out.rest());
  return result;
}

Ensemble Solver::ensemble(std::pair<double, double> t_span, const Array& y0s,
                          const std::optional<Array>& params, const Options& options) const {
  if (options.dense_output || !options.events.empty()) {
    fail(Error::Kind::unsupported, {},
         "solve_ensemble has no events and no dense output.\nUse t_eval, or solve_ivp.");
  }
  const Form form =
      form_of(options, params ? Form::Kind::members_with_params : Form::Kind::members);
  Arrays arguments = arguments_for(t_span, y0s, options);
  if (params) arguments.insert(arguments.end() - std::ssize(options.args), *params);
  return {Array(options.t_eval.value_or(std::vector{t_span.second})),
          data_->program_for(form)(
              arguments, [&](const Arrays& given) { return trace(data_->f, form, given); })};
}

Ensemble::Ensemble(Array times, const Arrays& results)
    : t(std::move(times)),
      y(results[0]),
      status(results[1]),
      nfev(results[3]),
      nsteps(results[4]),
      nrejected(results[5]),
      outcomes_(results[2]) {}

bool Ensemble::success() const { return !any(outcomes_).item<bool>(); }

std::string Ensemble::message(std::int64_t member) const {
  return std::string(message_of(static_cast<Outcome>(outcomes_[member].item<std::int32_t>())));
}

}  // namespace outboard::ode
