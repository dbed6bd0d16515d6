#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace outboard {

/// The texts that `spell` gives for the items, in order, with a separator between them.
template <class Items, class Spell = std::identity>
std::string join(const Items& items, std::string_view separator, const Spell& spell = {}) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += spell(item);
    first = false;
  }
  return text;
}

}  // namespace outboard
