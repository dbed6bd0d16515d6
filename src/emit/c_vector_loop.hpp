#pragma once

#include "emit/c_strand.hpp"

namespace outboard::emit {

/// Writes a vector loop. Where its lanes part ways, all ways are taken, each under a mask. A failed
/// check stops its lane and the later ones, and the lowest failure is raised when the rest have
/// finished their iterations. With `repeats`, the length is a constant, and the body is written out
/// for each vector.
void write_vector_loop(CFile& file, Strand& strand, const ir::For& loop, const Bounds& range,
                       bool repeats);

}  // namespace outboard::emit
