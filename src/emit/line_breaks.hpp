#pragma once

#include <string>
#include <string_view>

namespace outboard::emit {

/// Generated C with its long statements broken at spaces, as far out of their brackets as may be.
/// Directives, comments and string literals stay whole.
std::string with_short_lines(std::string_view source);

}  // namespace outboard::emit
