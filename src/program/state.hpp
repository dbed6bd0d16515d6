#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "program/planner.hpp"
#include "program/signature.hpp"
#include "support/gpu.hpp"

namespace outboard::program {

using detail::StatePointer;

/// A program for callers outside Outboard.
struct Form {
  Subject subject;
  Example example;
  Signature signature;
  bool tiles_in_time = true;
};

/// The call that a `Program` was taken from.
struct Origin {
  std::string name;
  Subject subject;
  Example example;
  std::string device;  ///< As the original asks for it.
  Signature signature{};
  /// Where the subject will not do for such callers: forms that take the same arguments, of which
  /// the first whose guards hold is to run. The last is the most general, and suits any device.
  std::function<std::vector<Form>()> forms{};
  /// What the original checks of its arrays' values, before it runs the subject.
  ir::Body checks{};
};

/// All of a `Program` but the means to call it.
struct State {
  /// Raises `Error` if a step after the `earlier` ones fails.
  State(std::shared_ptr<const Origin> from, const Schedule& schedule, std::size_t earlier = 0);

  [[nodiscard]] const Schedule& schedule() const { return planner.schedule(); }

  std::shared_ptr<const Origin> origin;
  Planner planner;
  Planner::Verdict verdict;  ///< Of the example.
  Draft draft;
};

/// Not yet optimised.
StatePointer first_state(Origin origin);
StatePointer rewritten(const State& state, std::string_view name, const Site& site,
                       const RewriteOptions& options);
StatePointer optimized(const State& state, const std::string& device);
StatePointer replayed(const State& state, const std::string& path);
StatePointer with_stopwatch(const State& state);
/// Leaves out those passes of `optimize`, so that their share can be measured.
StatePointer without_passes(const State& state, const std::vector<std::string>& passes);

std::vector<Site> sites(const State& state);
std::vector<Site> matches(const State& state, std::string_view name);
std::string source(const State& state, std::string_view target);
void export_to(const State& state, const std::string& folder, const ExportOptions& options);

/// The placed stage for the example, on the CPU or else on that accelerator.
ir::Program placed(const State& state, const Gpu* gpu,
                   std::vector<compile::Snapshot>* history = nullptr);

}  // namespace outboard::program
