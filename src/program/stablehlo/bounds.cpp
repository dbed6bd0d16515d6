#include "program/stablehlo/bounds.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/sums.hpp"
#include "ir/build.hpp"
#include "ir/traverse.hpp"

namespace outboard::program::stablehlo {
namespace {

using namespace ir;

Span exactly(std::int64_t value) {
  return {static_cast<double>(value), static_cast<double>(value)};
}

Span product(Span a, Span b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] = std::minmax(
      {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

Span all_of_type(Type type) {
  if (type == Type::boolean) return {0, 1};
  if (!is_integer(type) || info(type).bytes == 8) return {};
  const double count = std::ldexp(1, 8 * info(type).bytes);
  return is_signed(type) ? Span{-count / 2, count / 2 - 1} : Span{0, count - 1};
}

}  // namespace

Bounds::Bounds(const ir::Program& program) {
  for (const Expr& assumption : program.assumptions) assumed_ = given(assumed_, assumption, true);
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>(); let != nullptr && let->var.type() == Type::i64)
      set(let->var, of(let->value));
    if (const auto* loop = stmt.as<For>()) enter(loop->range);
    if (const auto* map = stmt.as<Map>()) {
      for (const Range& range : map->ranges) enter(range);
    }
  });
}

void Bounds::enter(const Range& range) {
  const double low = of(range.begin).low;
  set(range.var, {low, std::max(low, of(range.end).high - 1)});
}

std::optional<std::int64_t> Bounds::most(const Expr& size) const {
  // The range of a 32-bit integer says nothing of the sizes that were meant.
  constexpr double most_padded = 1 << 29;
  const auto [low, high] = of(size);
  if (high > most_padded && low != high) return std::nullopt;
  return static_cast<std::int64_t>(std::max(high, 0.0));
}

double Bounds::points_of(const Stmt& stmt) const {
  const auto length = [&](const Expr& size) { return static_cast<double>(most(size).value_or(1)); };
  std::unordered_map<Expr, double> terms;
  double points = 1;
  for_each_node(expressions(stmt), [&](const Expr& node) {
    double widest = 1;
    for (const Expr& child : children(node)) widest = std::max(widest, terms[child]);
    if (const auto* sum = node.as<Reduce>()) widest *= length(sum->range.end - sum->range.begin);
    points = std::max(points, terms[node] = widest);
  });
  if (const auto* map = stmt.as<Map>()) {
    for (const Range& range : map->ranges) points *= length(range.end - range.begin);
  }
  if (const auto* alloc = stmt.as<Alloc>()) {
    for (const Expr& size : alloc->buffer.shape) points *= length(size);
  }
  return std::max(points, 1.0);
}

Bounds::Facts Bounds::given(Facts facts, const Expr& condition, bool holds) {
  const auto* test = condition.as<Op>();
  if (test == nullptr) return facts;
  const auto& [code, in] = *test;
  if (code == OpCode::logical_not) return given(std::move(facts), in[0], !holds);
  if (code == (holds ? OpCode::logical_and : OpCode::logical_or))
    return given(given(std::move(facts), in[0], holds), in[1], holds);
  if ((code != OpCode::lt && code != OpCode::le) || in[0].type() != Type::i64) return facts;
  // The condition says that this is not negative.
  analysis::Sum slack =
      plus(analysis::to_sum(in[holds ? 1 : 0]), -1, analysis::to_sum(in[holds ? 0 : 1]));
  if ((code == OpCode::lt) == holds) --slack.constant;
  if (slack.terms.size() != 1) return facts;
  const auto& [term, factor] = slack.terms[0];
  const double limit = -static_cast<double>(slack.constant) / static_cast<double>(factor);
  facts.emplace_back(term,
                     factor > 0 ? Span{.low = std::ceil(limit)} : Span{.high = std::floor(limit)});
  return facts;
}

Span Bounds::of(const Expr& index, const Facts& facts) const {
  // A larger index may be a graph that is exponentially larger as a tree.
  constexpr int largest_tree = 2000;
  if (index.node().tree_size > largest_tree) return {};
  const analysis::Sum sum = analysis::to_sum(index);
  Span total = exactly(sum.constant);
  for (const auto& [term, factor] : sum.terms) {
    const Span part = product(of_term(term, facts), exactly(factor));
    total = {total.low + part.low, total.high + part.high};
  }
  return total;
}

Span Bounds::of_term(const Expr& term, const Facts& facts) const {
  Span span;
  if (const auto value = term.as_integer()) return exactly(*value);
  if (const auto* operation = term.as<Op>()) span = of_operation(*operation, facts);
  if (const auto* variable = term.as<Var>(); variable && known_.contains(variable->symbol))
    span = known_.at(variable->symbol);
  for (const Facts* list : {&assumed_, &facts}) {
    for (const auto& [subject, limits] : *list) {
      if (subject == term)
        span = {std::max(span.low, limits.low), std::min(span.high, limits.high)};
    }
  }
  return span;
}

Span Bounds::of_operation(const Op& operation, const Facts& facts) const {
  const auto& [code, in] = operation;
  if (code == OpCode::cast) return all_of_type(in[0].type());
  if (code == OpCode::select) {
    const Span a = of(in[1], given(facts, in[0], true));
    const Span b = of(in[2], given(facts, in[0], false));
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
  const Span a = of(in[0], facts);
  if (code == OpCode::abs) return {0, std::max(-a.low, a.high)};
  if (in.size() != 2) return {};
  const Span b = of(in[1], facts);
  switch (code) {
    case OpCode::add: return {a.low + b.low, a.high + b.high};
    case OpCode::sub: return {a.low - b.high, a.high - b.low};
    case OpCode::mul: return product(a, b);
    case OpCode::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case OpCode::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case OpCode::floor_mod: return b.low > 0 ? Span{0, b.high - 1} : Span{};
    case OpCode::floor_div:
      if (b.low > 0 && b.low == b.high)
        return {std::floor(a.low / b.low), std::floor(a.high / b.low)};
      return a.low >= 0 && b.low >= 0 ? Span{0, a.high} : Span{};
    default: return {};
  }
}

}  // namespace outboard::program::stablehlo
