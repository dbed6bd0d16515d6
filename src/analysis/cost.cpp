#include "analysis/cost.hpp"

#include <algorithm>
#include <utility>

#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "ir/ops.hpp"

namespace outboard::analysis {

using namespace ir;

std::int64_t own_cost(const Expr& node) {
  const auto* applied = node.as<Op>();
  return applied != nullptr && is_real(node.type()) ? info(applied->code).cost : 0;
}

std::int64_t arithmetic_cost(std::span<const Expr> roots) {
  std::int64_t cost = 0;
  for_each_node(roots, [&](const Expr& node) { cost += own_cost(node); });
  return cost;
}

std::int64_t statement_cost(const Body& body) {
  std::int64_t cost = std::ssize(effects(body).accesses);
  for_each_stmt(body, [&](const Stmt& stmt) { cost += arithmetic_cost(expressions(stmt)); });
  return cost;
}

Expr work(const Body& body) {
  // For a loop whose length is not known beforehand, and for a call.
  constexpr std::int64_t some_iterations = 16;
  constexpr std::int64_t a_call = 1 << 12;
  constexpr std::int64_t an_access = 3;
  const SymbolSet locals = declared_in(body);
  Substitution middles;
  const std::function<Expr(const Body&)> work_of = [&](const Body& statements) {
    Expr total = 0;
    for (const Stmt& stmt : statements) {
      Expr times = stmt.as<While>() != nullptr ? some_iterations : 1;
      if (const auto* loop = stmt.as<For>()) {
        const Expr begin = substitute(loop->range.begin, middles);
        const Expr length = substitute(loop->range.end, middles) - begin;
        const bool is_known = !length.node().reads_memory && !mentions(length, locals);
        times = is_known ? max(length, 1) : some_iterations;
        if (is_known) middles.emplace(loop->range.var, begin + floor_div(length, 2));
      }
      for (const Body* inner : bodies(stmt)) total = total + times * work_of(*inner);
      if (!bodies(stmt).empty()) continue;
      const std::int64_t own =
          an_access * std::ssize(effects({stmt}).accesses) + arithmetic_cost(expressions(stmt));
      total = total + (stmt.as<Call>() != nullptr ? a_call : own);
    }
    return total.node().tree_size < 200 ? total : Expr(a_call << 8);
  };
  return work_of(body) + 1;
}

std::int64_t bytes_per_point(const Program& program, const Body& body, std::size_t axes) {
  std::unordered_map<Symbol, std::unordered_set<Expr>> levels;
  for (const Access& access : effects(body).accesses) {
    const SymbolSet loops(access.loops.begin(), access.loops.end());
    const auto moves = [&](const Expr& index) { return mentions(index, loops); };
    if (std::cmp_less(std::ranges::count_if(access.indices, moves), axes) || axes == 0) continue;
    levels[access.buffer].insert(moves(access.indices[0]) ? Expr(0) : access.indices[0]);
  }
  const auto buffers = all_buffers(program);
  std::int64_t bytes = 0;
  for (const auto& [symbol, touched] : levels) {
    std::int64_t streams = std::ssize(touched);
    if (const auto& ring = buffers.at(symbol).layout.ring) {
      streams = std::min(streams, ring->length - (ring->fold ? 1 : 0));
    }
    bytes += streams * info(symbol.type()).bytes;
  }
  return bytes;
}

}  // namespace outboard::analysis
