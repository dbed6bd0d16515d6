#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "analysis/predicate.hpp"
#include "array/arguments.hpp"
#include "array/callbacks.hpp"
#include "array/function.hpp"
#include "array/guards.hpp"
#include "placement/program_work.hpp"
#include "program/planner.hpp"
#include "program/signature.hpp"
#include "runtime/gpu/gpu_kernel.hpp"
#include "runtime/kernel.hpp"
#include "support/memo.hpp"

namespace outboard::array {

/// One result of a `give`. The program hands over a number's parts; or an array's home, offset,
/// shape and strides.
struct Output {
  Argument::Form form;
  DType dtype;
  std::size_t axes;
  bool writable;
  /// For each home, a position among the buffers handed over, or else a parameter.
  std::vector<std::variant<std::size_t, ir::Symbol>> homes{};
};

struct ResultSite {
  std::int64_t number;
  std::vector<Output> outputs;
};

/// A plan's forms for each device, which are compiled on first use.
class Build {
 public:
  Build(program::Plan plan, bool is_timed) : plan_(std::move(plan)), is_timed_(is_timed) {}

  [[nodiscard]] const program::Plan& plan() const { return plan_; }
  const runtime::Kernel& kernel() const;
  const runtime::GpuKernel& kernel(runtime::Accelerator& accelerator,
                                   const std::vector<std::size_t>& kept = {}) const;
  const std::shared_ptr<const placement::ProgramWork>& work() const;

 private:
  program::Plan plan_;
  bool is_timed_;
  Memo<bool, runtime::Kernel> cpu_kernel_;
  Memo<std::pair<runtime::Accelerator*, std::vector<std::size_t>>, runtime::GpuKernel> gpu_kernels_;
  Memo<bool, std::shared_ptr<const placement::ProgramWork>> work_;
};

/// A function as it was traced for one kind of arguments, which serves any device.
class Function::Variant {
 public:
  std::vector<Kind> kinds;
  std::vector<Sharing> sharing;
  std::vector<bool> written;
  bool shares = false;
  std::optional<analysis::Predicate> guards;
  std::vector<ir::Expr> conditions;          ///< Those of the guards.
  std::vector<program::Parameter> declared;  ///< For each argument.
  std::vector<ResultSite> sites;
  /// For each buffer of the program, in order: an argument's number, or a storage that it holds.
  std::vector<std::variant<std::size_t, std::shared_ptr<Storage>>> owners;
  ir::SymbolSet written_buffers;
  program::Subject subject;
  std::vector<std::shared_ptr<const Callback>> callbacks;
  std::string device;  ///< As it was asked for.
  Placement named;
  std::shared_ptr<program::Stopwatch> stopwatch;
  const Variant* earlier = nullptr;

  void trace(std::span<const Argument> arguments, const Function::Body& body,
             const JitOptions& options);
  [[nodiscard]] bool fits(std::span<const Argument> arguments, std::span<const Kind> given) const;

  [[nodiscard]] Placement placement_for(std::span<const Argument> arguments) const;
  [[nodiscard]] bool is_automatic(Placement placement) const;
  /// Unless it is automatic. Null for the CPU.
  [[nodiscard]] runtime::Accelerator* accelerator_for(Placement placement) const;
  [[nodiscard]] std::optional<analysis::Summary> survey(std::span<const Argument> arguments,
                                                        std::size_t buffer) const;
  [[nodiscard]] program::Example example_of(std::span<const Argument> arguments) const;
  /// The one that suits a call's data. It adds to the scalars those that the build has gained.
  const Build& build_for(std::span<const Argument> arguments,
                         std::vector<ir::Value>& scalars) const;
  /// Sets the planner, once it has been traced.
  void follow(const program::Schedule& schedule);

 private:
  std::optional<program::Planner> planner_;
  std::optional<Build> only_build_;  ///< If nothing could be assumed.
  Memo<program::Planner::Verdict, std::shared_ptr<const Build>> builds_;
};

}  // namespace outboard::array
