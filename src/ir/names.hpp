#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/expr.hpp"

namespace outboard::ir {

/// Gives each symbol an identifier of its own, like its name but only letters, digits and
/// underscores, and never a reserved word. The same order of asking gives the same identifiers.
class Names {
 public:
  explicit Names(std::unordered_set<std::string> reserved, std::string suffix = "")
      : taken_(std::move(reserved)), suffix_(std::move(suffix)) {}

  const std::string& operator()(const Symbol& symbol);
  /// An identifier that belongs to no symbol.
  std::string fresh(std::string_view hint);

 private:
  std::unordered_set<std::string> taken_;
  std::string suffix_;
  std::unordered_map<std::string, int> repeats_;
  std::unordered_map<Symbol, std::string> names_;
};

}  // namespace outboard::ir
