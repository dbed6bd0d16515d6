#pragma once

#include <vector>

#include "ir/program.hpp"

namespace outboard::array {

/// The true places of a mask, which a trace has listed in order to index with it.
struct Listing {
  ir::Symbol count;  ///< A let of the sum of the mask.
  std::vector<ir::Symbol> lists;
};

/// Where a map or a reduction uses its variable only to look up such places, runs it over the whole
/// mask instead, and keeps the results where that is true. Unless the work is heavy, vectors do
/// that sooner than the places could be listed. Takes and returns the array stage.
ir::Program without_listings(ir::Program program, const std::vector<Listing>& listings);

}  // namespace outboard::array
