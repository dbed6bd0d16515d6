#pragma once

#include <cstdint>

#include "ir/program.hpp"

namespace outboard::transform {

/// A loop cut in two, so that the first part's length is a multiple of something.
struct Split {
  ir::Body bounds;  ///< Lets that go before both parts.
  ir::Range whole_groups;
  ir::Stmt remainder;  ///< A copy of the loop over the rest.

  [[nodiscard]] ir::Body around(const ir::For& first_part) const;
};

Split split_off_remainder(const ir::For& loop, std::int64_t multiple);

}  // namespace outboard::transform
