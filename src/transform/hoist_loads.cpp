#include "transform/hoist_loads.hpp"

#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

Body with_loads_before(For loop) {
  const SymbolSet locals = declared_in({loop});
  // What one iteration of a parallel loop reads, no other writes.
  SymbolSet changing = is_independent(loop.kind) ? SymbolSet() : buffers_written_in(loop.body);
  changing.insert(locals.begin(), locals.end());
  Body lets;
  Substitution names;
  bool is_reached = true;
  for (Stmt& stmt : loop.body) {
    if (stmt.as<Prefetch>() != nullptr) continue;
    if (stmt.as<While>() != nullptr) changing.merge(buffers_written_in({stmt}));
    for_each_node(is_reached ? expressions(stmt) : std::vector<Expr>(), [&](const Expr& node) {
      const auto* read = node.as<Load>();
      if (read == nullptr || read->indices.empty() || names.contains(node) ||
          mentions(node, changing))
        return;
      const Symbol name = read->buffer.twin();
      lets.emplace_back(Let{name, node});
      names.emplace(node, name);
    });
    std::erase_if(names, [&](const auto& entry) { return mentions(entry.first, changing); });
    if (!names.empty())
      stmt = map_expressions(stmt, [&](const Expr& root) { return substitute(root, names); });
    changing.merge(buffers_written_in({stmt}));
    // A check may be all that keeps a later load in bounds.
    is_reached &= !holds_any<Check>({stmt}) && !holds_any<Call>({stmt});
  }
  if (lets.empty()) return {loop};
  const Expr runs = less(loop.range.begin, loop.range.end);
  lets.emplace_back(loop);
  return runs == boolean(true) ? lets : Body{If{runs, lets}};
}

}  // namespace

Program hoist_loads(Program program) {
  program.body = rewrite(program.body, [](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    const bool fits = loop != nullptr && !holds_any<For>(loop->body) &&
                      loop->kind != LoopKind::threaded && loop->kind != LoopKind::pipelined &&
                      loop->kind != LoopKind::gpu_thread;
    return fits ? with_loads_before(*loop) : Body{stmt};
  });
  return program;
}

}  // namespace outboard::transform
