#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "seismic/output/canvas.hpp"

namespace outboard::seismic {

/// Text as pen strokes, in units of a capital's height: x from its start, y up from its baseline.
struct Lettering {
  std::vector<std::pair<Spot, Spot>> segments;
  double width = 0;
};

/// The font has digits, small letters, some capitals and common punctuation. It draws a box for
/// anything else.
Lettering letter(std::string_view text);

}  // namespace outboard::seismic
