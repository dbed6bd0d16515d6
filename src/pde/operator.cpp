#include "outboard/pde/operator.hpp"

#include <chrono>

#include "compile/cpu_pipeline.hpp"
#include "compile/pacer.hpp"
#include "device/cpu/host.hpp"
#include "device/select.hpp"
#include "pde/finite.hpp"
#include "pde/operator_data.hpp"
#include "pde/points.hpp"
#include "pde/steps.hpp"
#include "support/error.hpp"
#include "support/lock.hpp"
#include "support/log.hpp"

namespace outboard::pde {

using namespace detail;

namespace {

/// Shorter runs would not fill the pipeline of time tiles, so their steps are shared among threads
/// one at a time.
constexpr std::int64_t least_steps_to_tile = 8;

template <class Action>
double seconds_for(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Calls the user's progress function, which is also their chance to stop the run.
class Reporter {
 public:
  Reporter(const std::function<void(const Progress&)>& callback, std::int64_t steps)
      : callback_(callback), steps_(steps) {}

  void tell(std::int64_t done) {
    done_ = done;
    if (!callback_) return;
    callback_({done, steps_});
    told_ = std::chrono::steady_clock::now();
  }
  void reach(std::int64_t done) {
    if (done > 0) tell(done);
  }
  /// Repeats the last news, if that was a while ago.
  void remind() {
    constexpr std::chrono::milliseconds patience(300);
    if (callback_ && std::chrono::steady_clock::now() - told_ > patience) tell(done_);
  }

 private:
  const std::function<void(const Progress&)>& callback_;
  std::int64_t steps_;
  std::int64_t done_ = 0;
  std::chrono::steady_clock::time_point told_;
};

std::shared_ptr<OperatorData> new_operator(const std::vector<Eq>& list,
                                           const OperatorOptions& options, const Location& where) {
  std::vector<Equation> equations;
  for (const Eq& eq : list) {
    const std::vector<Equation>& parts = Internals::parts(eq);
    equations.insert(equations.end(), parts.begin(), parts.end());
  }
  if (!options.device.empty()) select_device(options.device, where);
  return std::make_shared<OperatorData>(OperatorData{equations, named_in(equations), options.device,
                                                     Executable(lower(equations, {}, where))});
}

}  // namespace

runtime::Kernel Executable::kernel(bool tile_in_time) {
  std::optional<runtime::Kernel>& slot = kernels_[tile_in_time ? 1 : 0];
  if (const auto lock = lock_tables(); slot) return *slot;
  const runtime::Kernel compiled = compile::compile_for_cpu(lowered_.program, {tile_in_time});
  const auto lock = lock_tables();
  return slot.emplace(compiled);
}

Operator::Operator(const std::vector<Eq>& equations, const OperatorOptions& options,
                   const Location& where)
    : data_(new_operator(equations, options, where)) {}

std::vector<Function> Operator::fields() const {
  std::vector<Function> fields;
  for (const FieldPointer& field : data_->named.fields) {
    fields.push_back(Internals::function(current_element(field)));
  }
  return fields;
}

std::vector<Constant> Operator::constants() const {
  std::vector<Constant> constants;
  for (const Expr& use : data_->named.constants) constants.push_back(Internals::constant(use));
  return constants;
}

bool Operator::uses_dt() const { return data_->executable.lowered().parameters.uses_dt(); }

Report Operator::apply(const ApplyOptions& options, const Location& where) const {
  Report report{select_device(options.device.empty() ? data_->device : options.device, where)};
  Replacements replacements(options.replace, data_->named, where);
  // Bounds were proved for the sizes of the named fields. Others often give the same program, and
  // then the kernel cache has its code.
  std::optional<Executable> relowered;
  if (!replacements.keep_program(data_->named)) {
    relowered.emplace(lower(data_->equations, replacements, where));
    replacements = replacements.constants_only();
  }
  Executable& executable = relowered ? *relowered : data_->executable;
  const LoweredOperator& op = executable.lowered();
  const RunValues run = choose_steps(op, options, std::move(replacements), where);
  for (const auto& [points, coordinates] : op.point_sets) {
    check_inside(*run.replacements(points), *run.replacements(coordinates), where);
  }
  const std::int64_t steps = run.time_M - run.time_m + 1;

  std::optional<runtime::Kernel> kernel;
  report.compile_seconds =
      seconds_for([&] { kernel = executable.kernel(steps >= least_steps_to_tile); });
  const ir::Arguments arguments = op.parameters.arguments(run, where);
  const int threads = cpu::thread_count();
  Reporter progress(options.progress, steps);
  compile::Pacer pacer(cpu::host_machine(), threads);
  const ir::Host host{.pace =
                          [&](const ir::TimeLoopState& loop) {
                            progress.reach(loop.steps_done);
                            return pacer(loop);
                          },
                      .poll = [&] { progress.remind(); }};
  progress.tell(0);
  report.seconds = seconds_for([&] {
    kernel->run(arguments, host, threads);
    if (options.check_finite) check_finite(op, run, threads, where);
  });
  progress.tell(steps);
  report.gpoints_per_second =
      1e-9 * op.parameters.grid()->nodes() * static_cast<double>(steps) / report.seconds;
  if (logging(LogTopic::timing)) {
    outboard::log(LogTopic::timing,
                  fmt::format("{} steps on {} in {:.3g} s: {:.3g} GPts/s", steps, report.device,
                              report.seconds, report.gpoints_per_second));
  }
  return report;
}

}  // namespace outboard::pde
