#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace outboard {

/// In double quotes, with quotes, backslashes and control characters escaped.
std::string in_quotes(std::string_view text);

/// A size for people, such as "1.5 GB".
std::string format_bytes(double bytes);

/// The non-empty pieces of `text` between any of the characters in `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);

}  // namespace outboard
