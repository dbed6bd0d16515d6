#include "transform/forward_variables.hpp"

#include <algorithm>
#include <utility>

#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

using Counts = std::unordered_map<Symbol, int>;

/// How many statements use each symbol, and how many write each buffer.
std::pair<Counts, Counts> count_uses_and_writes(const Body& body) {
  Counts uses;
  Counts writes;
  for_each_stmt(body, [&](const Stmt& stmt) {
    const std::vector<Symbol> used = symbols_used_by(stmt);
    for (const Symbol& symbol : SymbolSet(used.begin(), used.end())) ++uses[symbol];
    for (const Symbol& buffer : buffers_named_by(stmt)) ++writes[buffer];
  });
  return {uses, writes};
}

const Symbol* cell_in(const Expr& value) {
  const auto* read = value.as<Load>();
  return read != nullptr && read->indices.empty() ? &read->buffer : nullptr;
}

/// `alloc inner ... let last = inner[] ... outer[] = last`, with no use of `outer` on the way.
class Coalescer {
 public:
  explicit Coalescer(const Program& program) : uses_(count_uses_and_writes(program.body).first) {
    for (const Buffer& buffer : program.buffers) parameters_.insert(buffer.symbol);
  }

  Body coalesce(Body body) {
    std::unordered_map<Symbol, std::size_t> declared;
    std::unordered_map<Symbol, std::size_t> last_use;
    for (std::size_t i = 0; i < body.size(); ++i) {
      for (const Symbol& symbol : declared_by(body[i])) declared.emplace(symbol, i);
      if (const auto inner = source_of(body, i, declared)) {
        const Symbol outer = body[i].as<Store>()->buffer;
        const std::size_t from = declared.at(*inner);
        const std::size_t read = declared.at(body[i].as<Store>()->value.as<Var>()->symbol);
        const auto used = last_use.find(outer);
        const bool is_older = !declared.contains(outer) || declared.at(outer) < from;
        const bool is_idle = used == last_use.end() || used->second < from;
        if (is_older && is_idle && last_use.at(*inner) == read &&
            !symbols_in({body.begin() + static_cast<std::ptrdiff_t>(i), body.end()})
                 .contains(*inner)) {
          body[from] = body[read] = body[i] = Block{};
          for (std::size_t j = from; j < i; ++j)
            body[j] = redirect({body[j]}, *inner, [&](const auto&) { return Load{outer, {}}; })[0];
          last_use[outer] = i;
        }
      }
      for (const Symbol& symbol : symbols_in({body[i]})) last_use.insert_or_assign(symbol, i);
    }
    for (Stmt& stmt : body)
      stmt = map_bodies(stmt, [&](const Body& inner) { return coalesce(inner); });
    return body;
  }

 private:
  std::optional<Symbol> source_of(const Body& body, std::size_t i,
                                  const std::unordered_map<Symbol, std::size_t>& declared) {
    const auto* store = body[i].as<Store>();
    if (store == nullptr || !store->indices.empty() || store->accumulate ||
        parameters_.contains(store->buffer))
      return std::nullopt;
    const auto* last = store->value.as<Var>();
    if (last == nullptr || uses_[last->symbol] != 1 || !declared.contains(last->symbol))
      return std::nullopt;
    const auto* let = body[declared.at(last->symbol)].as<Let>();
    const Symbol* inner = let != nullptr ? cell_in(let->value) : nullptr;
    return inner != nullptr && declared.contains(*inner) ? std::optional(*inner) : std::nullopt;
  }

  Counts uses_;
  SymbolSet parameters_;
};

/// The one store must be in the body of the allocation, and so come before every load.
Body with_lets_for_cells(const Body& body, const Counts& writes, Substitution& values) {
  Body result;
  SymbolSet cells;
  for (const Stmt& stmt : body) {
    const auto* alloc = stmt.as<Alloc>();
    const auto* store = stmt.as<Store>();
    if (alloc != nullptr && alloc->buffer.shape.empty()) cells.insert(alloc->buffer.symbol);
    if (store != nullptr && !store->accumulate && cells.contains(store->buffer) &&
        writes.at(store->buffer) == 1) {
      const Symbol name = store->buffer.twin();
      values.emplace(load(store->buffer, {}), name);
      result.emplace_back(Let{name, store->value});
      continue;
    }
    if (alloc == nullptr) {
      for (const Symbol& symbol : cells.empty() ? SymbolSet() : symbols_in({stmt}))
        cells.erase(symbol);
    }
    result.push_back(map_bodies(
        stmt, [&](const Body& inner) { return with_lets_for_cells(inner, writes, values); }));
  }
  return result;
}

class LoadForwarder {
 public:
  explicit LoadForwarder(const Body& body) : uses_(count_uses_and_writes(body).first) {
    Fresh fresh;
    walk(body, fresh);
  }

  Body forwarded(const Body& body) {
    Substitution loads;
    for (const auto& [var, value] : candidates_) {
      if (failed_.contains(var)) continue;
      Substitution inner;
      for (const Symbol& symbol : symbols_used_by(Let{var, value})) {
        if (const auto found = loads.find(symbol); found != loads.end()) inner.insert(*found);
      }
      loads.emplace(var, substitute(value, inner));
    }
    const Body without_lets = rewrite(body, [&](const Stmt& stmt) {
      return stmt.as<Let>() != nullptr && loads.contains(stmt.as<Let>()->var) ? Body{} : Body{stmt};
    });
    return substitute(without_lets, loads);
  }

 private:
  /// The lets whose loads would still give their values, and the buffers that those read.
  using Fresh = std::unordered_map<Symbol, SymbolSet>;

  static void spoil(const SymbolSet& written, Fresh& fresh) {
    if (written.empty()) return;
    std::erase_if(fresh, [&](const auto& entry) {
      return std::ranges::any_of(entry.second,
                                 [&](const Symbol& b) { return written.contains(b); });
    });
  }

  /// Sizes and bounds stay variables, which analyses can relate to each other.
  void keep_sizes(const Stmt& stmt) {
    std::vector<Expr> sizes;
    if (stmt.as<Alloc>() != nullptr || stmt.as<For>() != nullptr) sizes = expressions(stmt);
    const auto add = [&](const Range& range) {
      sizes.insert(sizes.end(), {range.begin, range.end});
    };
    if (const auto* map = stmt.as<Map>()) std::ranges::for_each(map->ranges, add);
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (const auto* reduction = node.as<Reduce>()) add(reduction->range);
    });
    for_each_node(sizes, [&](const Expr& node) {
      if (const auto* var = node.as<Var>()) failed_.insert(var->symbol);
    });
  }

  void walk(const Body& body, Fresh& fresh) {
    for (const Stmt& stmt : body) {
      const auto* branch = stmt.as<If>();
      const bool writes_last = stmt.as<Store>() != nullptr || branch != nullptr;
      // A loop that loaded from the host's own memory could not become a kernel.
      if (const auto* alloc = stmt.as<Alloc>();
          alloc != nullptr && alloc->buffer.space == Space::host)
        on_host_.insert(alloc->buffer.symbol);
      if (!writes_last) spoil(buffers_written_in({stmt}), fresh);
      keep_sizes(stmt);
      SymbolSet sources;
      for (const Symbol& symbol : symbols_used_by(stmt)) {
        const auto found = fresh.find(symbol);
        if (found == fresh.end()) failed_.insert(symbol);
        sources.insert(symbol);
        if (found != fresh.end()) sources.insert(found->second.begin(), found->second.end());
      }
      for (const Body* inner : bodies(stmt)) {
        Fresh copy = fresh;
        walk(*inner, copy);
      }
      if (writes_last) spoil(buffers_written_in({stmt}), fresh);
      const auto* let = stmt.as<Let>();
      // More loads than this waiting at once are not worth keeping track of.
      constexpr std::size_t most_fresh = 256;
      if (let == nullptr || let->value.as<Load>() == nullptr || let->value.node().tree_size > 64 ||
          on_host_.contains(let->value.as<Load>()->buffer) ||
          (uses_[let->var] > 1 && cell_in(let->value) == nullptr)) {
        continue;
      }
      if (fresh.size() == most_fresh) fresh.clear();
      fresh.emplace(let->var, std::move(sources));
      candidates_.emplace_back(let->var, let->value);
    }
  }

  Counts uses_;
  std::vector<std::pair<Symbol, Expr>> candidates_;
  SymbolSet failed_;
  SymbolSet on_host_;
};

}  // namespace

Program forward_variables(Program program) {
  Body body = Coalescer(program).coalesce(program.body);
  Substitution values;
  body = with_lets_for_cells(body, count_uses_and_writes(body).second, values);
  body = substitute(body, values);
  program.body = LoadForwarder(body).forwarded(body);
  return program;
}

}  // namespace outboard::transform
