#pragma once

#include <functional>
#include <string>

#include "emit/c_expressions.hpp"

namespace outboard::emit {

/// What a vector loop needs of the code around it.
struct VectorSurroundings {
  std::string failed;  ///< The label to go to once `status` is set.
  /// Writes an inner loop's count of its work, given its bounds, and the poll that ends each
  /// iteration of one that may run for long.
  std::function<void(const Bounds&)> count_work;
  std::function<void()> poll;
};

/// Writes a vector loop. Where its lanes part ways, all ways are taken, each under a mask. A failed
/// check stops its lane and the later ones, and the lowest failure is raised when the rest have
/// finished their iterations. With `repeats`, the length is a constant, and the body is written out
/// for each vector.
void write_vector_loop(CFile& file, const ir::For& loop, const Bounds& range, bool repeats,
                       const VectorSurroundings& surroundings);

}  // namespace outboard::emit
