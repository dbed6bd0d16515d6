#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "seismic/input/job.hpp"
#include "seismic/input/medium.hpp"
#include "seismic/input/speeds.hpp"
#include "seismic/solver/domain.hpp"
#include "seismic/solver/time_axis.hpp"

namespace outboard::seismic {

/// A job whose settings fit its model and each other, with the grid and the steps chosen for it.
struct Plan {
  Job job;
  Medium medium;
  Speeds speeds;
  Domain domain;
  TimeAxis time;
  std::int64_t steps = 0;  ///< Of each shot.
};

/// Reads the model through, without keeping it, and refuses whatever is wrong with the job.
Plan make_plan(Job job, std::int64_t available_bytes);

/// Refuses a job that needs more memory than there is, blaming the larger of its two needs.
void check_memory(const Job& job, const Index& shape, double field_bytes, double trace_bytes,
                  std::int64_t available_bytes);

/// What will make the traces inaccurate or useless, though the job can run.
std::vector<std::string> warnings_about(const Plan& plan);

}  // namespace outboard::seismic
