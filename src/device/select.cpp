#include "device/select.hpp"

#include "support/error.hpp"
#include "support/settings.hpp"
#include "support/text.hpp"

namespace outboard {

std::string select_device(std::string_view request, const Location& where) {
  const std::string name = request.empty() ? environment("OUTBOARD_DEVICE") : std::string(request);
  if (name.empty() || name == "auto" || name == "cpu") return "cpu";
  fail(Error::Kind::value, where,
       "there is no device {}{}. The devices present are: cpu.\nName one of them, or \"auto\".",
       in_quotes(name), request.empty() ? ", which OUTBOARD_DEVICE asks for" : "");
}

}  // namespace outboard
