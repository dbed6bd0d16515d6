#pragma once

#include <functional>
#include <vector>

#include "ir/traverse.hpp"

namespace outboard::ir {

/// The variables and buffers that a statement itself uses, in the order of its text and with
/// repeats.
std::vector<Symbol> symbols_used_by(const Stmt& stmt);

/// The same for statements at every depth.
SymbolSet symbols_in(const Body& body);

/// The buffers that the statements may write, their own allocations among them.
SymbolSet buffers_written_in(const Body& body);

bool intersects(const SymbolSet& some, const SymbolSet& others);

/// Changes every load and store of a buffer.
Body redirect(const Body& body, const Symbol& buffer,
              const std::function<Load(const std::vector<Expr>&)>& change);

/// Whether a statement of any of these kinds stands in the body, at any depth.
template <class... Kinds>
bool holds_any(const Body& body) {
  bool found = false;
  for_each_stmt(body, [&](const Stmt& stmt) { found |= is_any<Kinds...>(stmt); });
  return found;
}

}  // namespace outboard::ir
