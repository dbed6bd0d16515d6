#include "ir/symbols.hpp"
#include <algorithm>

namespace outboard::ir {

std::vector<Symbol> symbols_used_by(const Stmt& stmt) {
  std::vector<Symbol> symbols = buffers_named_by(stmt);
  for_each_node(expressions(stmt), [&](const Expr& node) {
    if (const auto* var = node.as<Var>()) symbols.push_back(var->symbol);
    if (const auto* read = node.as<Load>()) symbols.push_back(read->buffer);
  });
  return symbols;
}

SymbolSet symbols_in(const Body& body) {
  SymbolSet symbols;
  for_each_stmt(body, [&](const Stmt& stmt) {
    for (const Symbol& symbol : symbols_used_by(stmt)) symbols.insert(symbol);
  });
  return symbols;
}

SymbolSet buffers_written_in(const Body& body) {
  SymbolSet written;
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (stmt.as<Result>() != nullptr || stmt.as<Prefetch>() != nullptr) return;
    const std::vector<Symbol> named = buffers_named_by(stmt);
    const auto* call = stmt.as<Call>();
    for (std::size_t i = 0; i < named.size(); ++i) {
      if (stmt.as<Copy>() != nullptr && i > 0) continue;
      if (call == nullptr || info(call->routine).buffers[i].written) written.insert(named[i]);
    }
  });
  return written;
}

bool intersects(const SymbolSet& some, const SymbolSet& others) {
  return std::ranges::any_of(some, [&](const Symbol& symbol) { return others.contains(symbol); });
}

Body redirect(const Body& body, const Symbol& buffer,
              const std::function<Load(const std::vector<Expr>&)>& change) {
  const ExprFunction change_load = [&](const Expr& node) {
    const auto* read = node.as<Load>();
    if (read == nullptr || read->buffer != buffer) return node;
    Load moved = change(read->indices);
    return load(moved.buffer, std::move(moved.indices));
  };
  const auto change_store = [&](const Store& store) {
    if (store.buffer != buffer) return store;
    Load moved = change(store.indices);
    return Store{moved.buffer, std::move(moved.indices), store.value, store.accumulate,
                 store.atomic};
  };
  return rewrite(body, [&](const Stmt& old) -> Body {
    const Stmt stmt = map_expressions(old, [&](const Expr& root) {
      return root.node().reads_memory ? rewrite(root, change_load) : root;
    });
    if (const auto* store = stmt.as<Store>(); store != nullptr && store->buffer == buffer)
      return {change_store(*store)};
    if (const auto* hint = stmt.as<Prefetch>(); hint != nullptr && hint->buffer == buffer)
      return {};
    if (stmt.as<Map>() == nullptr) return {stmt};
    Map map = *stmt.as<Map>();
    for (Store& store : map.stores) store = change_store(store);
    return {map};
  });
}

}  // namespace outboard::ir
