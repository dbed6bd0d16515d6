#include "ir/names.hpp"

#include <fmt/core.h>

namespace outboard::ir {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string identifier(std::string_view hint) {
  constexpr std::size_t longest = 48;
  std::string name = hint.empty() || !is_letter(hint[0]) ? "v" : "";
  for (const char c : hint) name += is_letter(c) || (c >= '0' && c <= '9') ? c : '_';
  // Cut well below the limit, so that a name with a number added is kept whole when read back.
  return name.size() > longest ? name.substr(0, longest / 2) : name;
}

}  // namespace

const std::string& Names::operator()(const Symbol& symbol) {
  const auto found = names_.find(symbol);
  if (found != names_.end()) return found->second;
  return names_.emplace(symbol, fresh(symbol.name())).first->second;
}

std::string Names::fresh(std::string_view hint) {
  const std::string stem = identifier(hint);
  std::string name = stem + suffix_;
  while (!taken_.insert(name).second) {
    name = fmt::format("{}_{}{}", stem.substr(0, 32), ++repeats_[stem], suffix_);
  }
  return name;
}

}  // namespace outboard::ir
