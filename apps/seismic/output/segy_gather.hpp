#pragma once

#include "seismic/gather.hpp"
#include "seismic/input/job.hpp"
#include "seismic/output/output_folder.hpp"

namespace outboard::seismic {

/// Refuses a job whose sampling or positions do not fit in SEG-Y's headers.
void check_segy_limits(const Job& job);

/// The size of one of the job's gathers.
double segy_bytes(const Job& job);

/// Writes SEG-Y revision 1 with big-endian IEEE samples; docs/seismic.md lists the headers.
void write_segy(const Gather& gather, const Job& job, const PendingFile& file);

}  // namespace outboard::seismic
