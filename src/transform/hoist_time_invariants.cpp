#include "transform/hoist_time_invariants.hpp"

#include <algorithm>
#include <utility>

#include "analysis/cost.hpp"
#include "analysis/effects.hpp"
#include "ir/build.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

/// A formula's values over a box, which grows to cover every shift at which it is used.
struct Table {
  Symbol buffer;
  Expr formula;
  std::vector<Range> ranges;  ///< Unshifted, in the formula's own variables.
  std::vector<std::int64_t> lowest;
  std::vector<std::int64_t> highest;
  Expr needed;  ///< Whether any map that uses it has an iteration.

  /// Added to a variable to give an index. Where possible it keeps the variable's alignment.
  [[nodiscard]] Expr bias(std::size_t axis) const {
    const Expr first = ranges[axis].begin + lowest[axis];
    return first.as_integer() ? ceil_div(-first, 16) * 16 : -first;
  }
};

struct Use {
  Expr node;
  std::size_t table;
  std::vector<Expr> place;
};

/// The offset at which the formula's first load uses each variable. All are zero unless every
/// index is a variable plus a constant, as only then are the places between two shifts in bounds.
std::vector<std::int64_t> shift_of(const Expr& formula, const std::vector<Range>& ranges) {
  std::unordered_map<Expr, std::int64_t> first;
  bool plain = true;
  for_each_node(formula, [&](const Expr& node) {
    if (node.as<Load>() == nullptr) return;
    for (const Expr& index : node.as<Load>()->indices) {
      const auto [base, offset] = split_offset(index);
      plain &= children(base).empty();
      first.emplace(base, offset);
    }
  });
  std::vector<std::int64_t> shift;
  for (const Range& range : ranges) shift.push_back(plain ? first[range.var] : 0);
  return shift;
}

class Hoister {
 public:
  Hoister(const For& loop, std::int64_t least_cost)
      : loop_(loop), least_cost_(least_cost), changing_(analysis::effects(loop.body).written()) {
    changing_.insert(loop.range.var);
    for (const Stmt& stmt : loop.body) {
      if (stmt.as<Map>() == nullptr) changing_.merge(declared_in({stmt}));
    }
  }

  Body run() {
    std::vector<std::vector<Use>> uses;
    for (const Stmt& stmt : loop_.body) uses.push_back(find_uses(stmt.as<Map>()));
    For rewritten = loop_;
    for (std::size_t i = 0; i < uses.size(); ++i) {
      Substitution loads;
      for (const Use& use : uses[i]) loads.emplace(use.node, element(use));
      rewritten.body[i] = substitute(Body{loop_.body[i]}, loads)[0];
    }
    Body result;
    for (const Table& table : tables_) append(result, compute(table));
    result.emplace_back(std::move(rewritten));
    return result;
  }

 private:
  std::vector<Use> find_uses(const Map* map) {
    std::vector<Use> uses;
    const auto changes = [&](const Expr& e) {
      return e.node().reads_memory || mentions(e, changing_);
    };
    const auto moves = [&](const Range& range) {
      return changes(range.begin) || changes(range.end);
    };
    if (map == nullptr || std::ranges::any_of(map->ranges, moves)) return uses;
    std::unordered_set<Expr> seen;
    std::vector<Expr> pending{map->store.value};
    while (!pending.empty()) {
      const Expr node = pending.back();
      pending.pop_back();
      if (node.as<Op>() == nullptr || !is_real(node.type()) || !seen.insert(node).second) continue;
      if (mentions(node, changing_)) {
        for (const Expr& child : children(node)) pending.push_back(child);
      } else if (worth_keeping(node, *map)) {
        uses.push_back(add_use(node, *map));
      }
    }
    return uses;
  }

  /// Scalars cost nothing here, since they leave the loop anyway.
  [[nodiscard]] bool worth_keeping(const Expr& formula, const Map& map) const {
    SymbolSet vars;
    for (const Range& range : map.ranges) vars.insert(range.var);
    bool reduces = false;
    const Expr varying = rewrite(formula, [&](const Expr& node) {
      reduces |= node.as<Reduce>() != nullptr;
      const bool scalar =
          is_real(node.type()) && !node.node().reads_memory && !mentions(node, vars);
      return scalar ? real(1, node.type()) : node;
    });
    return !reduces &&
           analysis::arithmetic_cost({&varying, 1}) >= std::max<std::int64_t>(least_cost_, 1);
  }

  Use add_use(const Expr& node, const Map& map) {
    std::vector<Range> used;
    Expr needed = less(loop_.range.begin, loop_.range.end);
    for (const Range& range : map.ranges) {
      needed = needed && less(range.begin, range.end);
      if (mentions(node, {range.var})) used.push_back(range);
    }
    const std::vector<std::int64_t> shift = shift_of(node, used);
    Use use{node, 0, {}};
    Substitution unshifted;
    for (std::size_t axis = 0; axis < used.size(); ++axis) {
      if (axis == vars_.size()) vars_.push_back(used[axis].var.twin());
      use.place.push_back(used[axis].var + shift[axis]);
      unshifted.emplace(used[axis].var, vars_[axis] - shift[axis]);
      used[axis].var = vars_[axis];
    }
    const Expr formula = substitute(node, unshifted);
    const auto same = [&](const Table& table) {
      return table.formula == formula && table.ranges == used && table.needed == needed;
    };
    use.table = std::ranges::find_if(tables_, same) - tables_.begin();
    if (use.table == tables_.size()) {
      tables_.push_back({Symbol("invariant", node.type()), formula, used, shift, shift, needed});
    }
    Table& table = tables_[use.table];
    for (std::size_t axis = 0; axis < used.size(); ++axis) {
      table.lowest[axis] = std::min(table.lowest[axis], shift[axis]);
      table.highest[axis] = std::max(table.highest[axis], shift[axis]);
    }
    return use;
  }

  [[nodiscard]] Expr element(const Use& use) const {
    std::vector<Expr> indices = use.place;
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      indices[axis] = indices[axis] + tables_[use.table].bias(axis);
    }
    return load(tables_[use.table].buffer, std::move(indices));
  }

  static Body compute(const Table& table) {
    Map map{{}, {table.buffer, {}, table.formula}};
    std::vector<Expr> shape;
    for (std::size_t axis = 0; axis < table.ranges.size(); ++axis) {
      const auto& [var, begin, end] = table.ranges[axis];
      map.ranges.push_back({var, begin + table.lowest[axis], end + table.highest[axis]});
      map.store.indices.push_back(var + table.bias(axis));
      shape.push_back(map.ranges.back().end + table.bias(axis));
    }
    return {Alloc{aligned_buffer(table.buffer, shape)}, If{table.needed, duplicate({map})}};
  }

  const For& loop_;
  std::int64_t least_cost_;
  SymbolSet changing_;
  std::vector<Symbol> vars_;
  std::vector<Table> tables_;
};

}  // namespace

Program hoist_time_invariants(Program program, std::int64_t least_cost) {
  Body body;
  for (const Stmt& stmt : program.body) {
    const auto* loop = stmt.as<For>();
    append(body, loop != nullptr ? Hoister(*loop, least_cost).run() : Body{stmt});
  }
  program.body = std::move(body);
  return program;
}

}  // namespace outboard::transform
