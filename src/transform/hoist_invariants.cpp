#include "transform/hoist_invariants.hpp"

#include <algorithm>
#include <utility>

#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "support/error.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

/// A conversion to an integer that may not fit is undefined where the loop would not have done it.
bool can_speculate(const Expr& node) {
  const auto* in = node.operands_of(OpCode::cast);
  if (in == nullptr || !is_integer(node.type())) return true;
  const Type from = (*in)[0].type();
  return !is_real(from) && info(from).bytes <= info(node.type()).bytes;
}

/// Hoists out of one loop, to lets just before it.
class Hoister {
 public:
  explicit Hoister(const Stmt& loop) : inner_(declared_in({loop})) {}

  Body hoist(const Body& body) {
    Body rest;
    for (const Stmt& stmt : body) {
      const auto* let = stmt.as<Let>();
      if (let != nullptr && invariant(let->value)) {
        inner_.erase(let->var);
        lets_.push_back(stmt);
        replaced_.emplace(let->value, let->var);
        continue;
      }
      // A buffer's sizes are left as they are, so that equal shapes still look equal.
      const bool keep = stmt.as<Alloc>() != nullptr;
      const Stmt outer = keep ? stmt : map_expressions(stmt, [&](auto& e) { return replace(e); });
      // A condition may be all that keeps its branch from overflowing.
      const bool guards = stmt.as<If>() != nullptr;
      rest.push_back(guards ? outer : map_bodies(outer, [&](auto& in) { return hoist(in); }));
    }
    return rest;
  }

  Body take_lets() { return std::move(lets_); }

 private:
  bool invariant(const Expr& node) {
    if (const auto* var = node.as<Var>()) return !inner_.contains(var->symbol);
    if (node.node().reads_memory || !can_speculate(node)) return false;
    if (const auto found = invariant_.find(node); found != invariant_.end()) return found->second;
    const bool result = std::ranges::all_of(children(node), [&](auto& e) { return invariant(e); });
    return invariant_[node] = result;
  }

  Expr replace(const Expr& node) {
    std::vector<Expr> parts = children(node);
    if (parts.empty()) return node;
    if (const auto found = replaced_.find(node); found != replaced_.end()) return found->second;
    if (invariant(node) && split_offset(node).base == node) {
      const Symbol name(is_real(node.type()) ? "c" : "i", node.type());
      lets_.emplace_back(Let{name, node});
      return replaced_.emplace(node, name).first->second;
    }
    for (Expr& part : parts) part = replace(part);
    return replaced_.emplace(node, with_children(node, std::move(parts))).first->second;
  }

  SymbolSet inner_;
  std::unordered_map<Expr, bool> invariant_;
  Substitution replaced_;
  Body lets_;
};

/// Outer loops go first, so that each value lands as far out as it can in one move.
Body hoist_from_loops(const Body& body) {
  Body result;
  for (Stmt stmt : body) {
    if (stmt.as<For>() != nullptr || stmt.as<While>() != nullptr) {
      Hoister hoister(stmt);
      stmt = map_bodies(stmt, [&](const Body& inner) { return hoister.hoist(inner); });
      append(result, hoister.take_lets());
    }
    result.push_back(map_bodies(stmt, [&](const Body& inner) {
      // Loops that share their threads stay directly nested.
      const auto* loop = stmt.as<For>();
      const auto* next = inner.size() == 1 ? inner[0].as<For>() : nullptr;
      const bool joined = loop != nullptr && next != nullptr && loop->kind == LoopKind::threaded &&
                          next->kind == LoopKind::threaded;
      return joined ? Body{map_bodies(inner[0], hoist_from_loops)} : hoist_from_loops(inner);
    }));
  }
  return result;
}

}  // namespace

Program hoist_invariants(Program program) {
  require(program.stage != Stage::array, "invariants are hoisted from loops, not maps");
  program.body = hoist_from_loops(program.body);
  return program;
}

}  // namespace outboard::transform
