#pragma once

#include <cstdint>
#include <string_view>

namespace outboard {

enum class LogTopic : std::uint8_t { placement, passes, timing };

/// Whether `OUTBOARD_LOG`, a comma-separated list, names the topic.
bool logging(LogTopic topic);

/// Writes "outboard: " and the line to standard error, in one piece, if the topic is on.
void log(LogTopic topic, std::string_view line);

}  // namespace outboard
