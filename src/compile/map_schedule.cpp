#include "compile/map_schedule.hpp"

#include <algorithm>

#include "analysis/effects.hpp"
#include "analysis/scope.hpp"
#include "compile/attempt.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "transform/fold_ring.hpp"
#include "transform/fuse_maps.hpp"
#include "transform/swap_statements.hpp"

namespace outboard::compile {
namespace {

using namespace ir;
using namespace transform;

/// Returns how many rings are left unfolded.
int fold_each_ring(Program& program, const Symbol& time_loop) {
  const SymbolSet written = analysis::effects(find_loop(program, time_loop).body).written();
  int refused = 0;
  for (const Buffer& buffer : std::vector(program.buffers)) {
    if (!buffer.layout.ring || buffer.layout.ring->fold || !written.contains(buffer.symbol))
      continue;
    if (!attempt(program, fold_ring(program, buffer.symbol, time_loop))) ++refused;
  }
  return refused;
}

Program with_records_first(Program program, const Symbol& time_loop) {
  const auto buffers = all_buffers(program);
  const auto is_ring = [&](const Symbol& buffer) {
    return buffers.at(buffer).layout.ring.has_value();
  };
  const Body steps = find_loop(program, time_loop).body;
  std::size_t first = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (std::ranges::any_of(analysis::effects({steps[i]}).written(), is_ring)) continue;
    std::size_t place = i;
    while (
        place > first &&
        attempt(program, swap_statements(program, find_loop(program, time_loop).body[place - 1]))) {
      --place;
    }
    if (place == first) ++first;
  }
  return program;
}

/// The buffers that a map streams through, or none unless it is a stencil, which runs in vectors.
SymbolSet streams(const Stmt& stmt) {
  const auto* map = stmt.as<Map>();
  if (map == nullptr || map->ranges.empty()) return {};
  const Symbol& column = map->ranges.back().var;
  const auto moves = [&](const Expr& index) { return mentions(index, {column}); };
  SymbolSet buffers;
  for (const analysis::Access& access : analysis::effects({stmt}).accesses) {
    const auto moving = std::ranges::count_if(access.indices, moves);
    if (moving == 0 && !access.writes) continue;
    if (moving != 1 || split_offset(access.indices.back()).base != Expr(column)) return {};
    buffers.insert(access.buffer);
  }
  return buffers;
}

bool worth_fusing(const Stmt& first, const Stmt& second, std::size_t stream_limit) {
  SymbolSet both = streams(first);
  SymbolSet common = streams(second);
  both.merge(common);
  return !common.empty() && both.size() <= stream_limit;
}

}  // namespace

std::vector<Symbol> find_time_loops(const Program& program) {
  std::vector<Symbol> loops;
  for (const Stmt& stmt : program.body) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) continue;
    bool holds_map = false;
    for_each_stmt(loop->body, [&](const Stmt& inner) { holds_map |= inner.as<Map>() != nullptr; });
    if (holds_map) loops.push_back(loop->range.var);
  }
  return loops;
}

Program fold_rings(Program program, const std::vector<Symbol>& time_loops) {
  if (std::ranges::none_of(program.buffers, [](auto& b) { return b.layout.ring.has_value(); }))
    return program;
  for (const Symbol& loop : time_loops) {
    const int refused = fold_each_ring(program, loop);
    if (refused == 0) continue;
    Program reordered = with_records_first(program, loop);
    if (fold_each_ring(reordered, loop) < refused) program = reordered;
  }
  return program;
}

Program fuse_stencils(Program program, const std::vector<Symbol>& time_loops,
                      std::size_t stream_limit) {
  analysis::Scope scope(program);
  const auto fuse = [&](const Body& steps) {
    const auto rank_of = [](const Stmt& stmt) {
      return stmt.as<Map>() != nullptr ? stmt.as<Map>()->ranges.size() : 0;
    };
    std::size_t rank = 0;
    for (const Stmt& stmt : steps) rank = std::max(rank, rank_of(stmt));
    Body result;
    for (const Stmt& stmt : steps) {
      Body joined{stmt};
      // Opposite edges must stay apart, to be tiled with the rows beside them.
      if (!result.empty() && rank_of(stmt) == rank &&
          worth_fusing(result.back(), stmt, stream_limit)) {
        joined = scope.within({result.back(), stmt}, [&](Program pair) {
          attempt(pair, fuse_maps(pair, result.back()));
          return pair;
        });
        result.pop_back();
      }
      append(result, joined);
    }
    return result;
  };
  program.body = scope.each(program.body, [&](const Stmt& stmt) -> Body {
    const auto* loop = stmt.as<For>();
    const bool steps = loop != nullptr && std::ranges::count(time_loops, loop->range.var) > 0;
    return {steps ? scope.inside(stmt, fuse) : stmt};
  });
  return program;
}

}  // namespace outboard::compile
