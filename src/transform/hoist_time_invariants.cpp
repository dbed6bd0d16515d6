#include "transform/hoist_time_invariants.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/cost.hpp"
#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"
#include "transform/tables.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

/// How often a value changes, from least to most.
enum class Varies : std::uint8_t { never, in_space, in_time };

/// The time-invariant parts of one map.
class Invariants {
 public:
  Invariants(const Map& map, const SymbolSet& changing, std::int64_t least_cost)
      : changing_(changing), least_cost_(std::max<std::int64_t>(least_cost, 1)) {
    for (const Range& range : map.ranges) vars_.insert(range.var);
  }

  Varies varies(const Expr& node) {
    if (const auto found = varies_.find(node); found != varies_.end()) return found->second;
    Varies most = Varies::never;
    if (const auto* var = node.as<Var>()) {
      most = vars_.contains(var->symbol) ? Varies::in_space : most;
      most = changing_.contains(var->symbol) ? Varies::in_time : most;
    } else if (const auto* read = node.as<Load>()) {
      most = changing_.contains(read->buffer) ? Varies::in_time : Varies::in_space;
    } else if (node.as<Reduce>() != nullptr) {
      most = Varies::in_time;
    }
    for (const Expr& child : children(node)) most = std::max(most, varies(child));
    return varies_[node] = most;
  }

  /// `u * sin(a) * 2 * cos(b)` becomes `2 * (sin(a) * cos(b) * u)`: one array then holds both.
  Stmt with_factors_gathered(const Stmt& map) {
    const auto uses = count_uses(expressions(map));
    Substitution done;
    const ExprFunction gather = [&](const Expr& node) {
      if (varies(node) != Varies::in_time || !is_real(node.type())) return node;
      if (const auto found = done.find(node); found != done.end()) return found->second;
      std::array<std::optional<Expr>, 3> products;
      std::vector<Expr> factors;
      if (node.operands_of(OpCode::mul) != nullptr) add_factors(node, uses, factors);
      for (const Expr& factor : factors) {
        std::optional<Expr>& product = products[static_cast<std::size_t>(varies(factor))];
        product = product ? *product * gather(factor) : gather(factor);
      }
      const auto& [scalar, fixed, moving] = products;
      if (fixed && moving && worth_keeping(*fixed)) {
        const Expr product = *fixed * *moving;
        return done.emplace(node, scalar ? *scalar * product : product).first->second;
      }
      std::vector<Expr> parts = children(node);
      for (Expr& part : parts) part = gather(part);
      return done.emplace(node, with_children(node, std::move(parts))).first->second;
    };
    return map_expressions(map, gather);
  }

  /// The largest that are worth an array.
  std::vector<Expr> parts(const Map& map) {
    std::vector<Expr> found;
    std::unordered_set<Expr> seen;
    std::vector<Expr> pending;
    for (const Store& store : map.stores) pending.push_back(store.value);
    while (!pending.empty()) {
      const Expr node = pending.back();
      pending.pop_back();
      if (node.as<Op>() == nullptr || !is_real(node.type()) || !seen.insert(node).second) continue;
      if (varies(node) == Varies::in_time) {
        for (const Expr& child : children(node)) pending.push_back(child);
      } else if (worth_keeping(node)) {
        found.push_back(node);
      }
    }
    return found;
  }

 private:
  /// A shared product that changes stays whole, so that it is still computed once.
  void add_factors(const Expr& product, const std::unordered_map<Expr, int>& uses,
                   std::vector<Expr>& factors) {
    constexpr std::size_t most_factors = 16;
    for (const Expr& factor : children(product)) {
      const bool splits = varies(factor) == Varies::in_time ? uses.at(factor) == 1
                                                            : varies(factor) == Varies::in_space;
      if (factor.operands_of(OpCode::mul) != nullptr && splits && factors.size() < most_factors) {
        add_factors(factor, uses, factors);
      } else {
        factors.push_back(factor);
      }
    }
  }

  /// Scalars cost nothing here, since they leave the loop anyway.
  bool worth_keeping(const Expr& formula) {
    std::int64_t cost = 0;
    for_each_node(formula, [&](const Expr& node) {
      if (varies(node) != Varies::never) cost += analysis::own_cost(node);
    });
    return cost >= least_cost_;
  }

  const SymbolSet& changing_;
  std::int64_t least_cost_;
  SymbolSet vars_;
  std::unordered_map<Expr, Varies> varies_;
};

Body with_invariants_before(For loop, Arithmetic arithmetic, std::int64_t least_cost) {
  // A check that passes or fails in every step alike may be all that keeps a load in bounds.
  const auto may_guard_loads = [&](const Stmt& stmt) {
    const auto* check = stmt.as<Check>();
    return check != nullptr ? !mentions(check->condition, {loop.range.var})
                            : holds_any<Check>({stmt});
  };
  if (std::ranges::any_of(loop.body, may_guard_loads)) return {loop};
  SymbolSet changing = analysis::effects(loop.body).written();
  changing.insert(loop.range.var);
  for (const Stmt& stmt : loop.body) {
    if (stmt.as<Map>() == nullptr) changing.merge(declared_in({stmt}));
  }
  Tables tables("invariant");
  std::vector<std::unordered_map<Expr, std::size_t>> uses;
  for (Stmt& stmt : loop.body) {
    uses.emplace_back();
    if (stmt.as<Map>() == nullptr) continue;
    const std::vector<Range> ranges = stmt.as<Map>()->ranges;
    Invariants invariants(*stmt.as<Map>(), changing, least_cost);
    const auto moves = [&](const Range& range) {
      return std::max(invariants.varies(range.begin), invariants.varies(range.end)) !=
             Varies::never;
    };
    if (std::ranges::any_of(ranges, moves)) continue;
    if (arithmetic == Arithmetic::real) stmt = invariants.with_factors_gathered(stmt);
    for (const Expr& part : invariants.parts(*stmt.as<Map>())) {
      uses.back()[part] = tables.add(part, ranges, less(loop.range.begin, loop.range.end));
    }
  }
  for (std::size_t i = 0; i < uses.size(); ++i) {
    Substitution loads;
    for (const auto& [part, use] : uses[i]) loads.emplace(part, tables.element(use));
    loop.body[i] = substitute(Body{loop.body[i]}, loads)[0];
  }
  Body result = tables.allocations();
  append(result, tables.computations());
  result.emplace_back(std::move(loop));
  return result;
}

}  // namespace

Program hoist_time_invariants(Program program, std::int64_t least_cost) {
  Body body;
  for (const Stmt& stmt : program.body) {
    const auto* loop = stmt.as<For>();
    append(body, loop != nullptr ? with_invariants_before(*loop, program.arithmetic, least_cost)
                                 : Body{stmt});
  }
  program.body = std::move(body);
  return program;
}

}  // namespace outboard::transform
