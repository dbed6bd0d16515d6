#include "pde/steps.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"

namespace outboard::pde::detail {
namespace {

/// The first step at which the level is reached.
std::int64_t step_of(const LevelUse& use, std::int64_t level) {
  const double step = static_cast<double>(level - use.offset) * static_cast<double>(use.factor) -
                      static_cast<double>(use.lead);
  return static_cast<std::int64_t>(std::clamp<double>(step, -2.0 * max_step, 2.0 * max_step));
}

std::int64_t usual_first_step(const std::vector<LevelUse>& levels) {
  std::int64_t first = 0;
  for (const LevelUse& use : levels) {
    if (use.is_certain) first = std::max(first, step_of(use, 0) - (use.every - 1));
  }
  return first;
}

/// A field that a condition may skip sets the last step only if no other does.
std::optional<std::int64_t> usual_last_step(const std::vector<LevelUse>& levels, bool certain) {
  // As in Devito, the furthest level that any field reaches shortens the range for all of them.
  std::int64_t ahead = 0;
  for (const LevelUse& use : levels) {
    if (use.factor == 1) ahead = std::max(ahead, use.offset);
  }
  std::optional<std::int64_t> last;
  for (const LevelUse& use : levels) {
    if (use.is_ring() || use.is_certain != certain) continue;
    const std::int64_t size = use.field->shape[use.axis];
    const std::int64_t end = use.factor == 1 && certain ? size - ahead : step_of(use, size);
    last = std::min(last.value_or(end), end - 1);
  }
  return last || !certain ? last : usual_last_step(levels, false);
}

void check_levels(const LevelUse& use, const RunValues& run, const Location& where) {
  const auto [first, last] = use.steps_among(run.time_m, run.time_M);
  if (use.is_ring() || !use.is_certain || last < first) return;
  const std::int64_t step = use.at(first) < 0 ? first : last;
  const std::int64_t size = use.field->shape[use.axis];
  if (use.at(step) >= 0 && use.at(step) < size) return;
  fail(Error::Kind::index, where,
       "apply: step {} needs level {} of {}, which keeps levels 0 to {}.\n"
       "Change time_m or time_M, or give the field more levels with save or nt.",
       step, use.at(step), run.replacements(use.field)->title(), size - 1);
}

}  // namespace

RunValues choose_steps(const LoweredOperator& op, const ApplyOptions& options,
                       Replacements replacements, const Location& where) {
  if (op.parameters.uses_dt() && !options.dt) {
    fail(Error::Kind::value, where,
         "apply: the equations use dt, which was not given.\nGive apply a dt.");
  }
  if (options.dt && !std::isfinite(*options.dt)) {
    fail(Error::Kind::value, where, "apply: dt is {}.", *options.dt);
  }
  RunValues run{.dt = options.dt.value_or(0), .replacements = std::move(replacements)};
  if (!op.has_steps && (options.time_m || options.time_M)) {
    fail(Error::Kind::value, where,
         "apply: it was given steps, but no equation involves time.\n"
         "Leave out time_m and time_M, or put the grid's time_dim in an equation's implicit_dims.");
  }
  if (!op.has_steps) return run;

  const std::optional<std::int64_t> last = usual_last_step(op.levels, true);
  if (!last && !options.time_M) {
    fail(Error::Kind::value, where,
         "apply: no field says how many steps to take.\nGive apply a time_M.");
  }
  run.time_m = options.time_m.value_or(usual_first_step(op.levels));
  run.time_M = options.time_M ? *options.time_M : std::max(*last, run.time_m);
  if (run.time_m < -max_step || run.time_m > max_step || run.time_M > max_step ||
      run.time_M < run.time_m - 1) {
    fail(
        Error::Kind::value, where,
        "apply: time_m is {} and time_M is {}, but they must be in order, and within 2^48 of zero.",
        run.time_m, run.time_M);
  }
  for (const LevelUse& use : op.levels) check_levels(use, run, where);
  return run;
}

}  // namespace outboard::pde::detail
