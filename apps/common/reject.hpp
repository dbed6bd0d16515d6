#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "outboard/error.hpp"

namespace outboard::app {

/// Refuses the user's input. `place` names the file and, where there is one, the line and the key.
template <class... Arguments>
[[noreturn]] void reject(std::string_view place, fmt::format_string<Arguments...> cause,
                         Arguments&&... arguments) {
  throw Error(
      Error::Kind::value,
      fmt::format("{}: {}", place, fmt::format(cause, std::forward<Arguments>(arguments)...)));
}

}  // namespace outboard::app
