#include "program/viewer/values.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "ir/ops.hpp"

namespace outboard::program::viewer {

using namespace ir;

using analysis::Interval;

namespace {

/// Larger numbers are no sizes, and their sums could overflow.
constexpr std::int64_t largest = std::int64_t{1} << 60;
constexpr std::int64_t whole_tile = 1 << 20;
/// So many nodes are quicker to evaluate again than to remember.
constexpr int small_tree = 64;

Bounds point(std::int64_t value) {
  return value < -largest || value > largest ? Bounds() : Interval{value, value};
}

Bounds hull(const Bounds& a, const Bounds& b) {
  if (!a || !b) return std::nullopt;
  return Interval{std::min(a->low, b->low), std::max(a->high, b->high)};
}

Bounds exactly(const Expr& node, std::span<const std::int64_t> numbers) {
  const auto& [code, operands] = *node.as<Op>();
  std::int64_t product = 0;
  if (code == OpCode::mul && __builtin_mul_overflow(numbers[0], numbers[1], &product)) return {};
  std::array<Value, 3> in;
  for (std::size_t i = 0; i < operands.size(); ++i)
    in[i] = Value::of_integer(numbers[i], operands[i].type());
  const auto value = info(code).evaluate({in.data(), operands.size()}, node.type());
  return value ? point(value->integer) : Bounds();
}

/// Of an operator on intervals, whose operands are all known.
Bounds roughly(const Expr& node, const Interval& a, const Interval& b) {
  const auto at_corners = [&] {
    const auto at = [&](std::int64_t x, std::int64_t y) { return exactly(node, std::array{x, y}); };
    return hull(hull(at(a.low, b.low), at(a.low, b.high)),
                hull(at(a.high, b.low), at(a.high, b.high)));
  };
  using enum OpCode;
  switch (node.as<Op>()->code) {
    case add:
    case sub:
    case mul:
    case neg:
    case min:
    case max:
    case lt:
    case le:
    case logical_and:
    case logical_or:
    case logical_not:
    case shift_left:
    case shift_right:
    case cast: return at_corners();
    case floor_div:
    case trunc_div: return b.low > 0 ? at_corners() : Bounds();
    case floor_mod:
    case trunc_mod:
    case bit_and:
      if (b.low <= 0) return std::nullopt;
      return Interval{0, node.as<Op>()->code == bit_and ? b.high : b.high - 1};
    case abs: return Interval{0, std::max(std::abs(a.low), std::abs(a.high))};
    case eq:
    case ne: return Interval{0, 1};
    default: return std::nullopt;
  }
}

}  // namespace

const Call* pace_of(const Stmt& stmt) {
  if (stmt.as<While>() == nullptr) return nullptr;
  for (const Stmt& inner : stmt.as<While>()->body) {
    const auto* call = inner.as<Call>();
    if (call != nullptr && call->routine == Routine::pace) return call;
  }
  return nullptr;
}

Values::Values(const ir::Program& program, const Substitution& scalars) {
  for (const auto& [var, value] : scalars) set(var.as<Var>()->symbol, (*this)(value));
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const Call* const pace = pace_of(stmt);
    if (pace == nullptr) return;
    paces_.insert(pace->buffers[0]);
    for_each_node(stmt.as<While>()->condition, [&](const Expr& node) {
      if (const auto* read = node.as<Load>()) clocks_.insert(read->buffer);
    });
  });
}

void Values::set(const Symbol& var, const Bounds& bounds) {
  if (bounds) {
    known_.insert_or_assign(var, *bounds);
  } else {
    known_.erase(var);
  }
}

void Values::pass(const Stmt& stmt) {
  if (const auto* let = stmt.as<Let>()) set(let->var, (*this)(let->value));
  if (const auto* store = stmt.as<Store>();
      store != nullptr && clocks_.contains(store->buffer) && !known_.contains(store->buffer))
    set(store->buffer, (*this)(store->value));
  if (const auto* tune = stmt.as<Tune>()) {
    for (std::size_t i = 0; i < tune->vars.size(); ++i)
      set(tune->vars[i], point(tune->choices.front()[i]));
  }
}

void Values::pass_between_jobs(const Stmt& stmt) {
  const auto* let = stmt.as<Let>();
  if (let == nullptr || paces_.empty() || let->value.node().tree_size > small_tree)
    return pass(stmt);
  set(let->var, without_data(let->value));
}

Bounds Values::without_data(const Expr& expr) const {
  return (*this)(rewrite(expr, [&](const Expr& node) {
    const auto* sides = node.operands_of(OpCode::min);
    if (sides == nullptr) sides = node.operands_of(OpCode::max);
    if (sides == nullptr || (*this)(node)) return node;
    return (*this)(sides->front()) ? sides->front() : sides->back();
  }));
}

Bounds Values::operator()(const Expr& expr) const {
  Found found;
  return evaluate(expr, found);
}

Bounds Values::evaluate(const Expr& expr, Found& found) const {
  if (is_real(expr.type())) return std::nullopt;
  if (const auto value = expr.as_integer()) return point(*value);
  const auto look_up = [&](const Symbol& symbol) {
    const auto entry = known_.find(symbol);
    return entry != known_.end() ? Bounds(entry->second) : Bounds();
  };
  if (const auto* var = expr.as<Var>()) return look_up(var->symbol);
  if (const auto* read = expr.as<Load>()) {
    if (!paces_.contains(read->buffer)) return look_up(read->buffer);
    // The first two members of a `Pace` count steps, and the others cells.
    return point(read->indices[0].as_integer().value_or(0) < 2 ? 1 : whole_tile);
  }
  const auto* applied = expr.as<Op>();
  if (applied == nullptr) return std::nullopt;
  const bool is_large = expr.node().tree_size > small_tree;
  if (is_large && found.contains(expr)) return found.at(expr);

  std::array<Bounds, 3> all;
  const std::span in(all.data(), applied->operands.size());
  for (std::size_t i = 0; i < in.size(); ++i) in[i] = evaluate(applied->operands[i], found);
  Bounds result;
  if (applied->code == OpCode::select) {
    result = is_point(in[0]) ? in[in[0]->low != 0 ? 1 : 2] : hull(in[1], in[2]);
  } else if (applied->code == OpCode::logical_and && std::ranges::count(in, point(0)) > 0) {
    result = point(0);
  } else if (std::ranges::all_of(in, is_point)) {
    std::array<std::int64_t, 3> numbers{};
    for (std::size_t i = 0; i < in.size(); ++i) numbers[i] = in[i]->low;
    result = exactly(expr, numbers);
  } else if (std::ranges::count(in, Bounds()) == 0) {
    result = roughly(expr, *in.front(), *in.back());
  }
  if (is_large) found.emplace(expr, result);
  return result;
}

}  // namespace outboard::program::viewer
