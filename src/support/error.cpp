#include "support/error.hpp"

namespace outboard {
namespace {

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

InternalError::InternalError(const std::string& message)
    : Error(Kind::internal, message + "\nThis is a bug in Outboard; please report it.") {}

void raise(Error::Kind kind, const Location& where, const std::string& message) {
  if (where.file.empty()) throw Error(kind, message);
  throw Error(kind, fmt::format("{}:{}: {}", base_name(where.file), where.line, message));
}

void internal_error(std::string_view message, std::source_location where) {
  throw InternalError(
      fmt::format("{} ({}:{})", message, base_name(where.file_name()), where.line()));
}

}  // namespace outboard
