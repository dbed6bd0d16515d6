#include "pde/steps.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"

namespace outboard::pde::detail {

RunValues choose_steps(const LoweredOperator& op, const ApplyOptions& options,
                       const Location& where) {
  if (op.parameters.uses_dt() && !options.dt) {
    fail(Error::Kind::value, where, "apply: the equations use dt, which was not given.\nPass .dt.");
  }
  if (options.dt && !std::isfinite(*options.dt)) {
    fail(Error::Kind::value, where, "apply: dt is {}.", *options.dt);
  }
  RunValues run{.dt = options.dt.value_or(0)};
  if (!op.has_steps) return run;

  // As in Devito, the furthest level that any field reaches shortens the range for all of them.
  std::int64_t ahead = 0;
  for (const LevelUse& use : op.levels) ahead = std::max(ahead, use.offset);
  std::optional<std::int64_t> last;
  for (const auto& [field, offset] : op.levels) {
    run.time_m = std::max(run.time_m, -offset);
    const std::int64_t latest = field->shape[0] - 1 - ahead;
    if (!field->is_ring) last = std::min(last.value_or(latest), latest);
  }
  if (!last && !options.time_M) {
    fail(Error::Kind::value, where, "apply: no field says how many steps to take.\nPass .time_M.");
  }
  run.time_m = options.time_m.value_or(run.time_m);
  run.time_M = options.time_M ? *options.time_M : std::max(*last, run.time_m);
  constexpr std::int64_t furthest = std::int64_t{1} << 48;
  if (run.time_m < -furthest || run.time_m > furthest || run.time_M > furthest ||
      run.time_M < run.time_m - 1) {
    fail(
        Error::Kind::value, where,
        "apply: time_m is {} and time_M is {}, but they must be in order, and within 2^48 of zero.",
        run.time_m, run.time_M);
  }
  for (const auto& [field, offset] : op.levels) {
    if (field->is_ring || run.time_M < run.time_m) continue;
    const std::int64_t step = run.time_m + offset < 0 ? run.time_m : run.time_M;
    if (step + offset >= 0 && step + offset < field->shape[0]) continue;
    fail(Error::Kind::index, where,
         "apply: step {} needs level {} of {}, which keeps levels 0 to {}.\n"
         "Change time_m or time_M, or give the field more levels with save or nt.",
         step, step + offset, field->title(), field->shape[0] - 1);
  }
  return run;
}

}  // namespace outboard::pde::detail
