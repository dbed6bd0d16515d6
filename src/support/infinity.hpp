#pragma once

#include <limits>

namespace outboard {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace outboard
