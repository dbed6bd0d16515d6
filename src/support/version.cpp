#include "outboard/runtime.hpp"

namespace outboard {

std::string_view version() { return OUTBOARD_VERSION; }

}  // namespace outboard
