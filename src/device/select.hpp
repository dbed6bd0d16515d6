#pragma once

#include <string>
#include <string_view>

#include "outboard/error.hpp"

namespace outboard {

/// The name of the device that a request means. An empty request means `OUTBOARD_DEVICE`, or else
/// "auto". Asking for a device that is absent is an error that lists those present.
std::string select_device(std::string_view request, const Location& where);

}  // namespace outboard
