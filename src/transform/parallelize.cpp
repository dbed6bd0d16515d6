#include "transform/parallelize.hpp"

#include "analysis/dependences.hpp"
#include "analysis/patterns.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

Program with_kind(const Program& program, For loop, LoopKind kind) {
  loop.kind = kind;
  return replace_loop(program, loop.range.var, {loop});
}

/// Whether the loop is inside a pipelined one, or holds one.
bool meets_pipeline(const Program& program, const Symbol& var) {
  const SymbolSet inside = declared_in({find_declaration(program, var)});
  bool found = false;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    found |= loop != nullptr && loop->kind == LoopKind::pipelined &&
             (inside.contains(loop->range.var) || declared_in(loop->body).contains(var));
  });
  return found;
}

}  // namespace

std::optional<Refusal> refuse_within_vectors(const Program& program, const Symbol& loop) {
  bool found = false;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* outer = stmt.as<For>();
    found |= outer != nullptr && outer->kind == LoopKind::vector &&
             declared_in(outer->body).contains(loop);
  });
  return found ? std::optional(refuse("loop {} is inside a vector loop", loop.name()))
               : std::nullopt;
}

Outcome<Program> parallelize(const Program& program, const Symbol& loop) {
  const Stmt site = find_declaration(program, loop);
  const For old = find_loop(program, loop);
  if (is_independent(old.kind)) return program;
  const analysis::Effects effects = analysis::effects(old.body);
  if (effects.ordered || old.kind == LoopKind::pipelined) {
    return refuse("loop {} holds statements that must stay in order", loop.name());
  }
  const SymbolSet written = effects.written();
  bool has_ring = false;
  for (const auto& [symbol, buffer] : all_buffers(program))
    has_ring |= buffer.layout.ring && written.contains(symbol);
  for (const Buffer& buffer : program.buffers) {
    if (effects.may_fail && written.contains(buffer.symbol)) {
      return refuse("a failure in loop {} must leave {} as far as it had come", loop.name(),
                    buffer.symbol.name());
    }
  }
  if (!has_ring && keep_to_themselves(effects.accesses, loop, declared_in({site})))
    return with_kind(program, old, LoopKind::parallel);
  const analysis::Dependences dependences(program, site);
  if (const auto conflict = dependences.find(effects.accesses, effects.accesses,
                                             less(loop, dependences.second(loop)))) {
    return refuse("loop {} is not parallel: {}", loop.name(), *conflict);
  }
  return with_kind(program, old, LoopKind::parallel);
}

Outcome<Program> run_on_threads(const Program& program, const Symbol& loop) {
  if (auto refusal = refuse_within_vectors(program, loop)) return *refusal;
  const Outcome<Program> parallel = parallelize(program, loop);
  if (!parallel) return parallel;
  const For old = find_loop(*parallel, loop);
  const analysis::Effects effects = analysis::effects(old.body);
  if (old.kind != LoopKind::parallel || meets_pipeline(program, loop) || effects.ordered) {
    return refuse("loop {} is already scheduled, or must stay on one thread", loop.name());
  }
  return with_kind(*parallel, old, LoopKind::threaded);
}

}  // namespace outboard::transform
