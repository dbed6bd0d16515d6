#pragma once

#include <memory>
#include <unordered_set>
#include <utility>
#include <vector>

#include "outboard/array/array.hpp"

namespace outboard::array {

/// Notices which `Array` variables from outside a C++ loop or branch its body assigns to.
class Rebindings {
 public:
  /// Watches this thread for as long as it lives, in place of any earlier one.
  Rebindings();
  Rebindings(const Rebindings&) = delete;
  Rebindings& operator=(const Rebindings&) = delete;
  ~Rebindings();

  static void constructed(const Array* array) noexcept;
  static void destroyed(const Array* array) noexcept;
  static void about_to_assign(Array* array);

  /// The variables, with what each held before its first assignment.
  std::vector<std::pair<Array*, std::shared_ptr<const Value>>> assigned;

 private:
  Rebindings* outer_;
  std::unordered_set<const Array*> own_;
};

}  // namespace outboard::array
