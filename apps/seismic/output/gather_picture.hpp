#pragma once

#include "seismic/gather.hpp"
#include "seismic/output/canvas.hpp"

namespace outboard::seismic {

/// Time runs down, and the receivers across: by a coordinate if they are evenly spaced along one,
/// else by number. A few traces are drawn as wiggles, and more in colour.
Canvas draw_gather(const Gather& gather);

}  // namespace outboard::seismic
