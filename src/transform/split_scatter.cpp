#include "transform/split_scatter.hpp"

#include <algorithm>
#include <utility>

#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/traverse.hpp"
#include "transform/parallelize.hpp"

namespace outboard::transform {

using namespace ir;

Outcome<Program> split_scatter(const Program& program, const Symbol& loop, std::int64_t size) {
  if (auto refusal = refuse_within_vectors(program, loop)) return *refusal;
  const For old = find_loop(program, loop);
  if (old.kind != LoopKind::serial || old.step != 1 || old.body.size() != 1 ||
      old.body[0].as<Store>() == nullptr || old.range.end.node().reads_memory || size < 1) {
    return refuse("loop {} is not a plain serial loop of one store", loop.name());
  }
  Store store = *old.body[0].as<Store>();
  if (std::ranges::any_of(expressions(store),
                          [&](const Expr& e) { return mentions(e, {store.buffer}); }))
    return refuse("the operands of the store to {} read it", store.buffer.name());
  const Symbol first(loop.name() + "_first", Type::i64);
  const Range block{loop, first, min(first + size, old.range.end)};
  Body result;
  Body computing;
  const auto save = [&](Expr& operand) {
    if (operand.as<Op>() == nullptr || !operand.node().reads_memory) return;
    const Symbol saved("saved", operand.type());
    result.emplace_back(Alloc{{saved, {size}}});
    computing.emplace_back(
        Store{saved, {loop - first}, std::exchange(operand, load(saved, {loop - first}))});
  };
  std::ranges::for_each(store.indices, save);
  save(store.value);
  Body body = duplicate({For{block, computing, LoopKind::parallel}});
  body.emplace_back(For{block, {store}});
  result.emplace_back(For{{first, old.range.begin, old.range.end}, body, LoopKind::serial, size});
  return replace_loop(program, loop, result);
}

}  // namespace outboard::transform
