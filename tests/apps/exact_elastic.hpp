#pragma once

#include "seismic/gather.hpp"
#include "seismic/input/job.hpp"

namespace outboard::seismic {

/// What a receiver would record of the job's first shot in a whole space of its uniform material,
/// which the job must give in m/s and kg/m³.
Gather exact_in_whole_space(const Job& job, Component component);

/// Lamb's problem: the same in a 2-D half space, of a downward force on its surface.
Gather exact_in_half_space(const Job& job, Component component);

}  // namespace outboard::seismic
