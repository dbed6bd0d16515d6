#include "transform/vectorize.hpp"

#include <algorithm>

#include "ir/sites.hpp"
#include "ir/vector_loop.hpp"
#include "transform/parallelize.hpp"
#include "transform/remainder.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

/// The size of the widest element that the lanes load or store.
int widest_element(const For& loop) {
  const SymbolSet varying = varying_symbols(loop);
  int bytes = 4;
  for (const Stmt& stmt : loop.body) {
    if (const auto* store = stmt.as<Store>())
      bytes = std::max(bytes, info(store->buffer.type()).bytes);
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (node.as<Load>() == nullptr || !mentions(node, varying)) return;
      bytes = std::max(bytes, info(node.type()).bytes);
    });
  }
  return bytes;
}

}  // namespace

Outcome<Program> vectorize(const Program& program, const Symbol& loop, VectorUnit unit) {
  const Outcome<Program> parallel = parallelize(program, loop);
  if (!parallel) return parallel;
  const For scalar = find_loop(*parallel, loop);
  if (scalar.kind != LoopKind::parallel) return refuse("loop {} is already scheduled", loop.name());
  const auto buffers = all_buffers(program);
  const int lanes = unit.bytes / widest_element(scalar);
  For vector = scalar;
  vector.kind = LoopKind::vector;
  vector.lanes = {.count = lanes, .masked = true, .shuffled = unit.prefers_shuffles};
  if (!vector_obstacle(vector, buffers)) return replace_loop(*parallel, loop, {vector});

  vector.lanes = {.count = lanes};
  if (const auto obstacle = vector_obstacle(vector, buffers)) {
    return refuse("loop {} cannot run in vectors: {}", loop.name(), *obstacle);
  }
  const Split split = split_off_remainder(scalar, lanes);
  vector.range = split.whole_groups;
  return replace_loop(*parallel, loop, split.around(vector));
}

}  // namespace outboard::transform
