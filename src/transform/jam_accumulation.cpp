#include "transform/jam_accumulation.hpp"

#include <algorithm>

#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/traverse.hpp"
#include "transform/remainder.hpp"

namespace outboard::transform {

using namespace ir;

Outcome<Program> jam_accumulation(const Program& program, const Symbol& loop, int factor) {
  std::vector<For> loops = perfect_nest(find_loop(program, loop));
  const Store* store =
      loops.size() == 2 && loops[1].body.size() == 1 ? loops[1].body[0].as<Store>() : nullptr;
  if (store == nullptr || !store->accumulate || loops[0].kind != LoopKind::serial ||
      loops[0].step != 1 || loops[1].kind != LoopKind::parallel || factor < 2) {
    return refuse("loop {} is not a serial loop around a parallel one that accumulates",
                  loop.name());
  }
  Expr total = load(store->buffer, store->indices);
  const Range& inner = loops[1].range;
  const auto changes = [&](const Expr& e) { return e.node().reads_memory || mentions(e, {loop}); };
  if (std::ranges::any_of(store->indices, changes) || changes(inner.begin) || changes(inner.end) ||
      mentions(store->value, {store->buffer})) {
    return refuse("the iterations of loop {} do not just add to the same elements", loop.name());
  }
  for (int i = 0; i < factor; ++i)
    total = op(*store->accumulate, {total, substitute(store->value, {{loop, loop + i}})});
  const Split split = split_off_remainder(loops[0], factor);
  const Body body = nest({&loops[1], 1}, {Store{store->buffer, store->indices, total}});
  return replace_loop(program, loop,
                      split.around({split.whole_groups, body, LoopKind::serial, factor}));
}

}  // namespace outboard::transform
