#pragma once

#include <string>
#include <string_view>

namespace outboard {

/// In double quotes, with quotes, backslashes and control characters escaped.
std::string in_quotes(std::string_view text);

/// A size for people, such as "1.5 GB".
std::string format_bytes(double bytes);

}  // namespace outboard
