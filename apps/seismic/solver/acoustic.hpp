#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "outboard/pde.hpp"
#include "seismic/gather.hpp"
#include "seismic/plan.hpp"
#include "seismic/solver/recorder.hpp"

namespace outboard::seismic {

struct Shot {
  Gather gather;
  pde::Report report;
};

/// Solves u_tt / c² - laplace(u) = w(t) delta(x - source) for any of a plan's shots, all through
/// one operator. The fields claim no memory before the first shot.
class AcousticSolver {
 public:
  /// Keeps a reference to `plan`. The records of one batch of steps take about `batch_bytes`.
  explicit AcousticSolver(const Plan& plan, std::int64_t batch_bytes = 32 << 20);

  [[nodiscard]] double field_bytes() const;
  [[nodiscard]] double trace_bytes() const;

  /// `index` counts the job's sources from 0. `progress` is given the fraction of the shot done.
  Shot shoot(std::int64_t index, const std::function<void(double)>& progress);

 private:
  [[nodiscard]] std::vector<pde::Eq> equations() const;
  void load_wavelet(const std::vector<float>& weights, std::int64_t first_step) const;

  const Plan& plan_;
  Recorder recorder_;
  std::int64_t batch_steps_;
  pde::Grid grid_;
  pde::Function speed_;
  pde::TimeFunction wave_;
  pde::SparseTimeFunction source_;
  pde::SparseTimeFunction records_;
  std::optional<pde::Operator> operator_;
};

}  // namespace outboard::seismic
