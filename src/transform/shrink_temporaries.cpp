#include "transform/shrink_temporaries.hpp"

#include <algorithm>

#include "analysis/patterns.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

/// The body of a loop with the slice allocated just before its first use.
Body with_slice(const Body& body, const Buffer& buffer, std::size_t axis,
                std::span<const analysis::Access* const> accesses) {
  const auto without_axis = [&](std::vector<Expr> indices) {
    indices.erase(indices.begin() + static_cast<std::ptrdiff_t>(axis));
    return indices;
  };
  const Buffer slice{buffer.symbol.twin(), without_axis(buffer.shape)};
  const bool is_few = std::ranges::all_of(accesses, [&](const analysis::Access* access) {
    return std::ranges::all_of(without_axis(access->indices),
                               [](auto& i) { return i.as_integer().has_value(); });
  });
  Body allocations = is_few ? Body{} : Body{Alloc{slice}};
  std::unordered_map<Expr, Symbol> cells;
  Body result = redirect(body, buffer.symbol, [&](const std::vector<Expr>& indices) {
    if (!is_few) return Load{slice.symbol, without_axis(indices)};
    const auto [cell, is_new] =
        cells.emplace(load(slice.symbol, without_axis(indices)), slice.symbol.twin());
    if (is_new) allocations.emplace_back(Alloc{{cell->second, {}}});
    return Load{cell->second, {}};
  });
  const auto first = std::ranges::find_if(
      body, [&](const Stmt& s) { return symbols_in({s}).contains(buffer.symbol); });
  result.insert(result.begin() + (first - body.begin()), allocations.begin(), allocations.end());
  return result;
}

}  // namespace

Body shrink_temporaries(Body body) {
  std::unordered_map<Symbol, std::vector<std::size_t>> users;
  for (std::size_t i = 0; i < body.size(); ++i) {
    for (const Symbol& symbol : symbols_in({body[i]})) users[symbol].push_back(i);
  }
  Body result;
  for (const Stmt& stmt : body) {
    result.push_back(stmt);
    const auto* alloc = stmt.as<Alloc>();
    if (alloc == nullptr || alloc->buffer.layout.resizable || alloc->buffer.layout.ring ||
        users[alloc->buffer.symbol].size() != 1) {
      continue;
    }
    Stmt& user = body[users[alloc->buffer.symbol][0]];
    if (user.as<For>() == nullptr || holds_any<Prefetch>({user})) continue;
    For loop = *user.as<For>();
    const analysis::Effects effects = analysis::effects({user});
    std::vector<const analysis::Access*> accesses;
    bool in_bounds_only = false;
    for (const analysis::Access& access : effects.accesses) {
      if (access.buffer != alloc->buffer.symbol) continue;
      accesses.push_back(&access);
      in_bounds_only |= access.loops.empty();
    }
    const auto axis = accesses.empty() || in_bounds_only || loop.kind == LoopKind::vector
                          ? std::nullopt
                          : private_axis(accesses, loop.range.var, declared_in({user}));
    if (!axis) continue;
    loop.body = with_slice(loop.body, alloc->buffer, *axis, accesses);
    user = loop;
    result.pop_back();
  }
  return result;
}

}  // namespace outboard::transform
