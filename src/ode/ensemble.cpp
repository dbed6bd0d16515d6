#include "ode/ensemble.hpp"

#include <algorithm>
#include <limits>

#include "analysis/effects.hpp"
#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/mapping.hpp"
#include "array/functions/promotion.hpp"
#include "array/trace.hpp"
#include "ode/integrate.hpp"
#include "support/error.hpp"

namespace outboard::ode {

using namespace array;

namespace {

constexpr std::string_view ensemble_caller = "solve_ensemble";

/// The counts are returned in 32 bits, which must hold the evaluations too.
constexpr std::int64_t most_steps = 1 << 26;

/// An array with a row for each member, or with one that they share.
struct Rows {
  Array array;

  [[nodiscard]] const Shape& shape() const { return shape_of(array); }
  [[nodiscard]] bool has_axis() const { return array.ndim() > 1; }
  [[nodiscard]] bool is_shared() const { return !has_axis() || shape()[0] == Expr(1); }
  [[nodiscard]] Shape row_shape() const { return has_axis() ? erased(shape(), 0) : shape(); }
  [[nodiscard]] Array of(const Expr& member) const {
    return has_axis() ? row(array, is_shared() ? Expr(0) : member) : array;
  }
};

Expr count_members(const Rows& y0s, const std::optional<Rows>& params) {
  std::vector<Expr> sizes;
  std::string shapes = "y0s has the shape " + shape_pattern(y0s.shape(), sizes);
  if (params) shapes += " and params has the shape " + shape_pattern(params->shape(), sizes);
  const auto insist = [&](const Expr& condition, const char* remedy) {
    check(condition, Error::Kind::value, shapes + remedy, sizes);
  };
  const bool has_members = y0s.has_axis() || (params && params->has_axis());
  insist(ir::boolean(has_members && !y0s.shape().empty() && !(params && params->shape().empty())),
         ".\ny0s is [member, state] and params is [member, parameter]. One of them may lack the "
         "first axis, and is then shared. For one number a member, use [:, None].");
  if (y0s.is_shared()) return params && params->has_axis() ? params->shape()[0] : 1;
  Expr members = y0s.shape()[0];
  if (params && !params->has_axis()) {
    insist(unequal(params->shape()[0], members),
           ", which could mean two things.\nUse params[:, None] for one number a member, or "
           "params[None] for parameters that all share.");
  } else if (params && !params->is_shared()) {
    insist(equal(params->shape()[0], members), ", so they differ in the number of members.");
  }
  return members;
}

/// The same problem with times as narrow as the state, since the widest number sets the lanes.
Problem for_members(Problem problem) {
  const DType real = real_type(problem.y0.dtype());
  const auto narrow = [&](Expr& number) { number = let(ir::convert(number, type_of(real))); };
  const Expr is_empty = equal(problem.t0, problem.t1);
  for (Expr* number : {&problem.t0, &problem.t1, &problem.rtol}) narrow(*number);
  if (problem.step) narrow(*problem.step);
  if (problem.max_step) narrow(*problem.max_step);
  if (real == DType::float32) {
    check(is_empty || unequal(problem.t0, problem.t1), Error::Kind::value,
          "float32 cannot tell the ends of t_span apart.\nUse float64, or shift the times.");
  }
  if (problem.atol.ndim() == 0)
    problem.atol = scalar(let(convert(number_of(problem.atol), real).real), real);
  // Counts as wide as the reals share their masks, but fixed steps turn a count into a real.
  const bool is_wide = real == DType::float64 && problem.method.is_adaptive();
  problem.max_steps = let(ir::convert(min(problem.max_steps.value(), most_steps),
                                      is_wide ? ir::Type::i64 : ir::Type::i32));
  problem.is_member = true;
  return problem;
}

/// A few are copied, to be at hand in every step.
Array own_parameters(const Array& given) {
  const Array fixed = with_small_shape_fixed(given);
  if (!element_count(shape_of(fixed)).as_integer()) return read_only(given);
  return read_only(generate(shape_of(fixed), fixed.dtype(), elements_of(fixed)));
}

void solve_member(const Problem& problem, const std::optional<Array>& t_eval, const Members& all,
                  const Expr& member) {
  const Array kept = row(all.y, member);
  const auto keep = [&](const Expr& index, const Formula& state) {
    store(section(kept, kept.ndim() - 1, index), state);
  };
  const System system(problem);
  std::optional<Sampler> sampler;
  if (t_eval) sampler.emplace(problem, *t_eval, keep);
  const Observer sample = [&](const Step& step) {
    only_if(sampler->is_due(step.t_next), [&] {
      const auto keep_those_due = [&] {
        step.complete();
        sampler->sample(step, step.t_next);
      };
      if (problem.method.is_adaptive()) return keep_those_due();
      // Fixed steps go on, whatever has become of the state.
      only_if(all_elements(step.y_next, is_finite), keep_those_due);
    });
    return ir::boolean(false);
  };
  const Ending ending = integrate(system, sampler ? sample : Observer());

  const Expr nan = like(problem.t0, std::numeric_limits<double>::quiet_NaN());
  const Formula nothing = [&](const Place& /*any*/) {
    return is_complex(system.dtype()) ? Number(nan, nan) : Number(nan);
  };
  if (sampler) {
    loop(sampler->count(), shape_of(*t_eval)[0], [&](const Expr& index) { keep(index, nothing); });
  } else {
    either(
        less(ending.outcome, problem.count(0)), [&] { keep(0, nothing); },
        [&] { keep(0, elements_of(ending.y)); });
  }
  const auto note = [&](const Array& counts, const Expr& count) {
    const Number narrow = ir::convert(count, ir::Type::i32);
    scatter(counts, {}, [&](const Place& /*one*/) { return std::pair(Place{member}, narrow); });
  };
  note(all.status, max(ending.outcome, problem.count(-1)));
  note(all.outcome, ending.outcome);
  note(all.nfev, ending.evaluations);
  note(all.nsteps, ending.steps);
  note(all.nrejected, ending.attempts - ending.steps);
}

/// Declares the latest loop parallel, unless the right-hand side stores into an array that it
/// holds.
void declare_independent(const Members& members) {
  ir::Stmt& latest = Trace::current().body().back();
  require(latest.as<ir::For>() != nullptr, "the loop over the members is missing");
  ir::For each = *latest.as<ir::For>();
  ir::SymbolSet written = analysis::effects(each.body).written();
  for (const Array& own : members.all())
    written.erase(own.value()->homes[0].storage->buffer.symbol);
  if (written.empty()) each.kind = ir::LoopKind::parallel;
  latest = each;
}

}  // namespace

Members trace_ensemble(const Method& method, const Parameterized& f, const Array& y0s,
                       const std::optional<Array>& params, const Settings& settings,
                       const std::optional<Array>& t_eval) {
  const Rows starts{y0s};
  const auto parameters = params ? std::optional(Rows{*params}) : std::nullopt;
  Expr count = 0;
  perform(ensemble_caller, [&] { count = count_members(starts, parameters); });
  const DType dtype = inexact_type(y0s.dtype());
  const Problem posed =
      pose(ensemble_caller, method, {}, allocate(starts.row_shape(), dtype), settings);
  if (t_eval) check_times(ensemble_caller, posed, *t_eval);
  std::optional<Problem> common;
  perform(ensemble_caller, [&] { common.emplace(for_members(posed)); });

  const Shape& state = shape_of(posed.y0);
  const Shape kept = joined(joined({count}, state), {t_eval ? shape_of(*t_eval)[0] : 1});
  const auto counts = [&] { return allocate({count}, DType::int32); };
  const Members members{allocate(kept, dtype), counts(), counts(), counts(), counts(), counts()};
  loop(0, count, [&](const Expr& member) {
    Problem problem = common.value();
    const Array start = starts.of(member);
    problem.y0 =
        generate(state, dtype, [&](const Place& at) { return convert(element(start, at), dtype); });
    problem.f =
        f(parameters ? std::optional(own_parameters(parameters->of(member))) : std::nullopt);
    solve_member(problem, t_eval, members, member);
  });
  declare_independent(members);
  return members;
}

}  // namespace outboard::ode
