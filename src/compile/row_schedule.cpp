#include "compile/row_schedule.hpp"

#include <algorithm>

#include "analysis/cost.hpp"
#include "analysis/patterns.hpp"
#include "analysis/scope.hpp"
#include "compile/attempt.hpp"
#include "compile/boxes.hpp"
#include "compile/limits.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/symbols.hpp"
#include "transform/jam_accumulation.hpp"
#include "transform/peel_edges.hpp"
#include "transform/prefetch_rows.hpp"
#include "transform/split_reduction.hpp"
#include "transform/split_scatter.hpp"
#include "transform/unroll_and_jam.hpp"
#include "transform/vectorize.hpp"

namespace outboard::compile {

using namespace ir;
using namespace transform;

namespace {

using analysis::Scope;

VectorUnit unit_of(const Machine& machine) {
  // Half of all unaligned 32-byte loads split a cache line, and all 64-byte ones do.
  return {.bytes = machine.vector_bytes, .prefers_shuffles = machine.vector_bytes == 64};
}

bool use_vectors(Program& nest, const Symbol& loop, const Machine& machine) {
  return vector_gain(nest, loop, unit_of(machine)) >= least_vector_gain &&
         attempt(nest, vectorize(nest, loop, unit_of(machine)));
}

/// The size of the widest element, once the sums are widened.
int widest_in(const For& loop, const Reduction& reduction) {
  int bytes = 4;
  for (const Store& total : reduction.totals) {
    const Type type = total.buffer.type();
    bytes =
        std::max(bytes, is_real(type) && total.accumulate == OpCode::add ? 8 : info(type).bytes);
  }
  for (const analysis::Access& access : analysis::effects(loop.body).accesses)
    bytes = std::max(bytes, info(access.buffer.type()).bytes);
  return bytes;
}

Program with_lanes(const Program& nest, const For& loop, const Machine& machine) {
  const auto reduction = find_reduction(nest, loop.range.var);
  if (!accepted(reduction)) return nest;
  const int lanes = machine.vector_bytes / widest_in(loop, *reduction);
  const std::int64_t length = most_iterations(loop).value_or(1 << 20);
  const bool is_fixed = (loop.range.end - loop.range.begin).as_integer().has_value();
  if (is_innermost(loop) && length >= (is_fixed ? lanes : 4 * lanes)) {
    // An addition takes longer to finish than a short body takes to start.
    const int groups =
        analysis::statement_cost(loop.body) <= 12 && length >= 4 * std::int64_t{lanes} ? 2 : 1;
    Program split = reduce_in_lanes(nest, *reduction, lanes, groups);
    const auto takes_vectors = [&](const Symbol& var) {
      return find_loop(split, var).kind != LoopKind::parallel ||
             vector_gain(split, var, unit_of(machine)) > 1;
    };
    if (std::ranges::all_of(all_loops(split.body), takes_vectors)) return split;
  }
  const auto is_narrow = [](const Store& total) {
    return total.buffer.type() == Type::f32 && total.accumulate == OpCode::add;
  };
  return std::ranges::any_of(reduction->totals, is_narrow)
             ? reduce_in_lanes(nest, *reduction, lanes, 0)
             : nest;
}

bool all_serial_or_parallel(const For& loop) {
  bool plain = true;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    const auto* inner = stmt.as<For>();
    plain &=
        inner == nullptr || inner->kind == LoopKind::serial || inner->kind == LoopKind::parallel;
  });
  return plain;
}

/// As in a histogram, where finding the bin is most of the work.
bool is_heavy_scatter(const For& loop) {
  const auto* store = loop.body[0].as<Store>();
  return store != nullptr && analysis::arithmetic_cost(store->indices) > 0 &&
         std::ranges::any_of(store->indices, [&](const Expr& index) {
           return index.node().reads_memory && mentions(index, {loop.range.var});
         });
}

Body with_sums(const Body& body, Scope& scope, const Machine& machine) {
  return scope.each(body, [&](const Stmt& old) -> Body {
    if (old.as<For>() != nullptr && old.as<For>()->kind == LoopKind::vector) return {old};
    const Stmt stmt =
        scope.inside(old, [&](const Body& inner) { return with_sums(inner, scope, machine); });
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || !may_accumulate(*loop) || !all_serial_or_parallel(*loop)) return {stmt};
    return scope.within({stmt}, [&](Program nest) {
      const bool is_sweep = loop->body.size() == 1 && analysis::statement_cost(loop->body) <= 12 &&
                            !is_innermost(*loop);
      if (is_sweep && attempt(nest, jam_accumulation(nest, loop->range.var, rows_together)))
        return nest;
      if (is_heavy_scatter(*loop) && attempt(nest, split_scatter(nest, loop->range.var, 256)))
        return nest;
      return with_lanes(nest, *loop, machine);
    });
  });
}

/// Jamming pays as far as neighbouring iterations load the same elements and those fit in
/// registers.
int jam_factor(const For& loop, const Body& innermost, const Machine& machine) {
  std::unordered_set<Expr> loads;
  std::int64_t stores = 0;
  for (const analysis::Access& access : analysis::effects(innermost).accesses) {
    if (access.writes) ++stores;
    if (!access.writes && mentions(load(access.buffer, access.indices), {loop.range.var})) {
      loads.insert(load(access.buffer, access.indices));
    }
  }
  const std::int64_t shared = std::ranges::count_if(loads, [&](const Expr& read) {
    return loads.contains(substitute(read, {{loop.range.var, loop.range.var + 1}}));
  });
  for (const int factor : {4, 2}) {
    const bool fits = shared + factor * (stores + 1) <= machine.vector_registers * 3 / 4;
    if (shared > 1 && fits && analysis::statement_cost(innermost) * factor < 600) return factor;
  }
  return 1;
}

bool has_edge_loads(const Body& body) {
  bool found = false;
  for_each_stmt(body, [&](const Stmt& stmt) {
    for_each_node(expressions(stmt), [&](const Expr& node) { found |= is_edge_load(node); });
  });
  return found;
}

Program with_vector_rows(Program nest, const Box& box, const Machine& machine,
                         bool is_in_time_tile) {
  const Symbol& columns = box.back().range.var;
  const auto peeled = peel_edges(nest, columns);
  if (accepted(peeled)) nest = peeled->program;
  const Body row = find_loop(nest, columns).body;
  // Rows at the edges of a grid are too few to be worth more code.
  if (!use_vectors(nest, columns, machine) || box.size() == 1 || has_edge_loads(row)) return nest;
  if (peeled) {
    for (const Symbol& rim : peeled->rims) use_vectors(nest, rim, machine);
  }
  const int factor = jam_factor(box[0], row, machine);
  if (factor > 1) attempt(nest, unroll_and_jam(nest, box[0].range.var, factor));
  // What a time tile writes is in the cache already.
  if (box.size() == 3)
    attempt(nest, prefetch_rows(nest, box[0].range.var, columns, !is_in_time_tile));
  return nest;
}

/// Whether all that the loop holds must go step by step, so that only it can keep the core busy.
bool holds_only_recurrences(const For& loop) {
  bool found = true;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    const auto* inner = stmt.as<For>();
    found &= inner == nullptr || (inner->kind == LoopKind::serial && !only_accumulates(*inner));
  });
  return found;
}

bool gathers(const Scope& scope, const For& loop) {
  return std::ranges::any_of(
      analysis::effects(loop.body).accesses, [&](const analysis::Access& access) {
        return !access.loops.empty() &&
               analysis::stride_along(scope.buffers().at(access.buffer), access.indices,
                                      loop.range.var) == analysis::Stride::large;
      });
}

/// Whether the loop's iterations each hold a light sum, over the same range, whose terms have a
/// factor in common: the rows of a matrix times a vector, say.
bool sums_share_loads(const For& loop) {
  SymbolSet own{loop.range.var};
  bool is_light = true;
  bool shares = false;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>(); let != nullptr && mentions(let->value, own))
      own.insert(let->var);
    if (const auto* alloc = stmt.as<Alloc>()) own.insert(alloc->buffer.symbol);
    const auto* inner = stmt.as<For>();
    if (inner == nullptr) return;
    const auto& [var, begin, end] = inner->range;
    is_light &= !mentions(begin, own) && !mentions(end, own) &&
                (is_innermost(*inner) ? analysis::statement_cost(inner->body) <= 24
                                      : inner->kind == LoopKind::serial);
    if (inner->kind != LoopKind::serial || inner->step == 1) return;
    for (const analysis::Access& access : analysis::effects(inner->body).accesses) {
      const Expr element = load(access.buffer, access.indices);
      shares |= !access.writes && !access.loops.empty() && mentions(element, {var}) &&
                mentions(element, {access.loops.back()}) && !mentions(element, own);
    }
  });
  return is_light && shares && loop.step == 1 && all_loops(loop.body).size() <= 12 &&
         !holds_any<While, Check>(loop.body);
}

Body with_rows(const Body& body, Scope& scope, const Machine& machine, bool is_in_time_tile) {
  return scope.each(body, [&](const Stmt& stmt) -> Body {
    const auto* loop = stmt.as<For>();
    if (loop != nullptr && loop->kind == LoopKind::vector) return {stmt};
    if (loop != nullptr && loop->kind == LoopKind::parallel) {
      const Box box = is_innermost(*loop) ? Box{*loop} : parallel_box(*loop);
      if (!box.empty() && is_innermost(box.back()))
        return scope.within({stmt}, [&](const Program& nest) {
          return with_vector_rows(nest, box, machine, is_in_time_tile);
        });
      if (holds_only_recurrences(*loop)) {
        return scope.within({stmt}, [&](Program nest) {
          const bool is_small =
              analysis::statement_cost(loop->body) < 150 && !holds_any<While>(loop->body);
          // Gathering each step of a recurrence costs more than several scalar ones side by side.
          if ((is_small && gathers(scope, *loop)) ||
              (!use_vectors(nest, loop->range.var, machine) && is_small))
            attempt(nest, unroll_and_jam(nest, loop->range.var, 4));
          return nest;
        });
      }
    }
    const bool is_tiled = is_in_time_tile || (loop != nullptr && loop->kind == LoopKind::pipelined);
    const Stmt inside = scope.inside(
        stmt, [&](const Body& inner) { return with_rows(inner, scope, machine, is_tiled); });
    if (loop == nullptr || loop->kind != LoopKind::parallel || !sums_share_loads(*loop))
      return {inside};
    return scope.within({inside}, [&](Program nest) {
      attempt(nest, unroll_and_jam(nest, loop->range.var, rows_together));
      return nest;
    });
  });
}

}  // namespace

Program schedule_sums(Program program, const Machine& machine) {
  Scope scope(program);
  program.body = with_sums(program.body, scope, machine);
  return program;
}

Program vectorize_loops(Program program, const Machine& machine, const std::vector<Symbol>& loops) {
  for (const Symbol& loop : loops) {
    if (std::ranges::count(all_loops(program.body), loop) > 0)
      attempt(program, vectorize(program, loop, unit_of(machine)));
  }
  return program;
}

Program schedule_rows(Program program, const Machine& machine) {
  Scope scope(program);
  program.body = with_rows(program.body, scope, machine, false);
  return program;
}

}  // namespace outboard::compile
