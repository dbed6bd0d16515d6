#pragma once

#include "seismic/input/medium.hpp"
#include "seismic/input/speeds.hpp"

namespace outboard::seismic {

/// Reads every property through, settles its unit, and refuses values that no material has.
/// An acoustic model is streamed; any other is held, up to five properties at a time.
Speeds survey_medium(Medium& medium, const Job& job);

}  // namespace outboard::seismic
