#include "transform/prefetch_rows.hpp"

#include <algorithm>

#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

constexpr int longest_short_row = 128;
constexpr int bytes_ahead = 256;

/// The rows that a vector loop reads or writes, each as the load of its current column.
std::vector<Expr> rows_touched(const For& loop, bool with_stores) {
  const SymbolSet locals = declared_in(loop.body);
  std::vector<Expr> rows;
  for (analysis::Access access : analysis::effects(loop.body).accesses) {
    if (!(access.reads || with_stores) || access.indices.empty()) continue;
    const auto [base, offset] = split_offset(access.indices.back());
    const auto loads = [](const Expr& index) { return index.node().reads_memory; };
    if (base != Expr(loop.range.var) || std::ranges::any_of(access.indices, loads)) continue;
    access.indices.back() = base;
    const Expr row = load(access.buffer, access.indices);
    if (!mentions(row, locals) && std::ranges::count(rows, row) == 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace

Outcome<Program> prefetch_rows(const Program& program, const Symbol& planes, const Symbol& vectors,
                               bool with_stores) {
  std::vector<For> loops = perfect_nest(find_loop(program, planes));
  const For inner = find_loop(program, vectors);
  const auto is_inner = [&](const Stmt& stmt) {
    return stmt.as<For>() != nullptr && stmt.as<For>()->range.var == vectors;
  };
  if (loops.size() < 2 || std::ranges::none_of(loops[1].body, is_inner) ||
      inner.kind != LoopKind::vector) {
    return refuse("loop {} does not hold just a loop over rows, with the vector loop {} in it",
                  planes.name(), vectors.name());
  }
  loops = {loops[0], loops[1], inner};
  const Range& rows = loops[1].range;
  const Range& columns = loops[2].range;
  const Expr width = columns.end - columns.begin;
  if (width.node().reads_memory || (rows.end - rows.begin).node().reads_memory) {
    return refuse("the loops in loop {} have loaded bounds", planes.name());
  }
  // After the last short row comes the first again, one tile further along.
  const Expr is_short = at_most(width, longest_short_row);
  const Expr is_last = at_most(rows.end, rows.var + loops[1].step);
  const Expr next_row = select(is_last, rows.begin, rows.var + loops[1].step);

  const std::vector<Expr> read = rows_touched(loops[2], with_stores);
  Body body;
  for (const Expr& row : read) {
    const auto is_new_to = [&](const For& loop) {
      const Expr next = substitute(row, {{loop.range.var, loop.range.var + loop.step}});
      return std::ranges::count(read, next) == 0;
    };
    if (!is_new_to(loops[0]) || !is_new_to(loops[1])) continue;
    const Expr lead =
        select(is_short, select(is_last, width, 0), bytes_ahead / info(row.type()).bytes);
    const Expr ahead = substitute(
        row, {{rows.var, select(is_short, next_row, rows.var)}, {columns.var, columns.var + lead}});
    body.emplace_back(Prefetch{ahead.as<Load>()->buffer, ahead.as<Load>()->indices});
  }
  append(body, loops[2].body);
  return replace_loop(program, vectors, nest(std::span(loops).last(1), body));
}

}  // namespace outboard::transform
