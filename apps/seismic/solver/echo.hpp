#pragma once

#include <cstdint>

#include "seismic/input/job.hpp"
#include "seismic/input/speeds.hpp"

namespace outboard::seismic {

struct Echo {
  double size = 0;  ///< Relative to the direct wave.
  std::int64_t source = 0;
  std::int64_t receiver = 0;
};

/// The worst that edges of this many cells return within the record, among an even choice of the
/// job's sources and receivers. It follows straight rays, and is good to a factor of about two.
Echo estimate_echo(const Job& job, const Index& model_shape, const Speeds& speeds,
                   std::int64_t cells);

}  // namespace outboard::seismic
