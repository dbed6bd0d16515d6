#include "transform/place_on_host.hpp"

#include <utility>

#include "ir/traverse.hpp"
#include "support/error.hpp"

namespace outboard::transform {

using namespace ir;

Program place_on_host(Program program) {
  require(program.stage != Stage::array, "maps must be lowered before buffers are placed");
  const auto buffers = all_buffers(program);
  const auto in_slots = [&](const Symbol& buffer, std::vector<Expr> indices) {
    const auto& ring = buffers.at(buffer).layout.ring;
    if (ring && !indices.empty()) indices[0] = ring_slot(*ring, indices[0]);
    return indices;
  };
  const auto place = [](Buffer buffer) {
    buffer.space = Space::host;
    buffer.layout.ring.reset();
    return buffer;
  };
  program.body = map_expressions(program.body, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      const auto* read = node.as<Load>();
      return read != nullptr ? load(read->buffer, in_slots(read->buffer, read->indices)) : node;
    });
  });
  program.body = rewrite(program.body, [&](const Stmt& stmt) -> Body {
    if (const auto* alloc = stmt.as<Alloc>()) return {Alloc{place(alloc->buffer)}};
    if (const auto* store = stmt.as<Store>()) {
      return {Store{store->buffer, in_slots(store->buffer, store->indices), store->value,
                    store->accumulate}};
    }
    if (const auto* hint = stmt.as<Prefetch>()) {
      return {Prefetch{hint->buffer, in_slots(hint->buffer, hint->indices)}};
    }
    if (const auto* exchange = stmt.as<Exchange>()) {
      return {Exchange{exchange->buffer, in_slots(exchange->buffer, exchange->leading)}};
    }
    return {stmt};
  });
  for (Buffer& buffer : program.buffers) buffer = place(std::move(buffer));
  program.stage = Stage::placed;
  return program;
}

}  // namespace outboard::transform
