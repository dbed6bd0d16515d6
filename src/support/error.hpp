#pragma once

#include <fmt/core.h>

#include <source_location>
#include <string>
#include <string_view>
#include <utility>

#include "outboard/error.hpp"

namespace outboard {

/// A broken invariant: Outboard's fault, never the user's.
class InternalError : public Error {
 public:
  explicit InternalError(const std::string& message);
};

/// Raises a user's error, led by "file:line: " where `where` has a file.
[[noreturn]] void raise(Error::Kind kind, const Location& where, const std::string& message);

template <class... Args>
[[noreturn]] void fail(Error::Kind kind, const Location& where, fmt::format_string<Args...> format,
                       Args&&... args) {
  raise(kind, where, fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] void internal_error(std::string_view message,
                                 std::source_location where = std::source_location::current());

inline void require(bool invariant, std::string_view message,
                    std::source_location where = std::source_location::current()) {
  if (!invariant) internal_error(message, where);
}

}  // namespace outboard
