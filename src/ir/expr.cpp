#include "ir/expr.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "ir/ops.hpp"
#include "support/error.hpp"
#include "support/lock.hpp"
#include "support/overloaded.hpp"

namespace outboard::ir {
namespace {

struct Entry {
  const ExprNode* node;
  std::weak_ptr<const ExprNode> owner;
};

/// Every live node, by hash. Never destroyed, since expressions may outlive static destructors.
std::unordered_multimap<std::size_t, Entry>& live_nodes() {
  static auto* const table = new std::unordered_multimap<std::size_t, Entry>;
  return *table;
}

void forget(const ExprNode* node) {
  const std::unique_ptr<const ExprNode> owned(node);
  const auto lock = lock_tables();
  auto [entry, end] = live_nodes().equal_range(node->hash);
  while (entry != end && entry->second.node != node) ++entry;
  if (entry != end) live_nodes().erase(entry);
}

std::size_t mix(std::size_t hash, std::size_t part) {
  hash = (hash ^ part) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 29U);
}

std::size_t own_hash(const ExprNode& node) {
  return std::visit(Overloaded{[](const Const& c) {
                                 return mix(c.value.integer, std::hash<double>()(c.value.real));
                               },
                               [](const Var& var) { return var.symbol.hash(); },
                               [](const Op& op) { return static_cast<std::size_t>(op.code); },
                               [](const Load& load) { return load.buffer.hash(); },
                               [](const Reduce& reduce) { return reduce.range.var.hash(); }},
                    node.kind);
}

std::vector<Expr> children_of(const ExprNode& node) {
  if (const auto* op = std::get_if<Op>(&node.kind)) return op->operands;
  if (const auto* load = std::get_if<Load>(&node.kind)) return load->indices;
  if (const auto* reduce = std::get_if<Reduce>(&node.kind)) {
    return {reduce->range.begin, reduce->range.end, reduce->value};
  }
  return {};
}

void require_index(const Expr& expr) {
  if (expr.type() == Type::i64) return;
  fail(Error::Kind::type, {}, "an index must be i64, not {}", info(expr.type()).name);
}

}  // namespace

Expr intern(ExprNode node) {
  node.hash = mix(mix(node.kind.index(), static_cast<std::size_t>(node.type)), own_hash(node));
  node.reads_memory = std::holds_alternative<Load>(node.kind);
  for (const Expr& child : children_of(node)) {
    node.hash = mix(node.hash, child.node().hash);
    node.depth = std::max(node.depth, child.node().depth + 1);
    node.tree_size = std::min(node.tree_size + child.node().tree_size, 1'000'000);
    node.reads_memory |= child.node().reads_memory;
  }
  if (node.depth > max_expression_depth) {
    fail(Error::Kind::value, {}, "an expression is nested more than {} deep. Compute it in parts.",
         max_expression_depth);
  }
  const auto lock = lock_tables();
  for (auto [entry, end] = live_nodes().equal_range(node.hash); entry != end; ++entry) {
    const ExprNode& other = *entry->second.node;
    if (other.type != node.type || other.kind != node.kind) continue;
    if (auto owner = entry->second.owner.lock()) return Expr(std::move(owner));
  }
  std::shared_ptr<const ExprNode> owner(new ExprNode(std::move(node)), forget);
  live_nodes().emplace(owner->hash, Entry{owner.get(), owner});
  return Expr(std::move(owner));
}

Symbol::Symbol(std::string name, Type type)
    : data_(std::make_shared<const Data>(Data{std::move(name), type})) {}

Expr::Expr(std::int64_t index) : Expr(constant(Value::of_integer(index))) {}
Expr::Expr(int index) : Expr(std::int64_t{index}) {}
Expr::Expr(const Symbol& variable) : Expr(intern({variable.type(), Var{variable}})) {}

const std::vector<Expr>* Expr::operands_of(OpCode code) const {
  const auto* applied = as<Op>();
  return applied != nullptr && applied->code == code ? &applied->operands : nullptr;
}

std::optional<std::int64_t> Expr::as_integer() const {
  const auto* number = as<Const>();
  if (number == nullptr || is_real(type())) return std::nullopt;
  return number->value.integer;
}

bool operator==(const Const& a, const Const& b) {
  return a.value.integer == b.value.integer && a.exact == b.exact &&
         std::bit_cast<std::uint64_t>(a.value.real) == std::bit_cast<std::uint64_t>(b.value.real);
}

Expr constant(const Value& value) { return intern({value.type, Const{value}}); }

Expr real(const Rational& value, Type type) {
  require(is_real(type), "a fraction needs a real type");
  Const number{Value::of_real(value.to_double(), type)};
  if (!std::isfinite(number.value.real) || Rational::from_double(number.value.real) != value) {
    number.exact = value;
  }
  return intern({type, std::move(number)});
}

Expr op(OpCode code, std::vector<Expr> operands) {
  const Type type = result_type(code, operands);
  return intern({type, Op{code, std::move(operands)}});
}

Expr cast(const Expr& operand, Type type) { return intern({type, Op{OpCode::cast, {operand}}}); }

Expr load(const Symbol& buffer, std::vector<Expr> indices) {
  std::ranges::for_each(indices, require_index);
  return intern({buffer.type(), Load{buffer, std::move(indices)}});
}

Expr reduce(OpCode code, Range range, Expr value) {
  require_index(range.var);
  require_index(range.begin);
  require_index(range.end);
  const Type type = value.type();
  if (!identity(code, type)) {
    fail(Error::Kind::type, {}, "{} cannot reduce {}", info(code).name, info(type).name);
  }
  return intern({type, Reduce{code, std::move(range), std::move(value)}});
}

std::optional<Rational> exact_value(const Expr& expr) {
  const auto* number = expr.as<Const>();
  if (number == nullptr) return std::nullopt;
  if (number->exact) return number->exact;
  if (expr.type() == Type::u64 && number->value.integer < 0) return std::nullopt;
  if (!is_real(expr.type())) return Rational(number->value.integer);
  if (!std::isfinite(number->value.real)) return std::nullopt;
  return Rational::from_double(number->value.real);
}

std::vector<Expr> children(const Expr& expr) { return children_of(expr.node()); }

Expr with_children(const Expr& expr, std::vector<Expr> children) {
  if (children == children_of(expr.node())) return expr;
  if (const auto* old = expr.as<Load>()) return load(old->buffer, std::move(children));
  if (const auto* old = expr.as<Reduce>()) {
    return reduce(old->code, {old->range.var, children[0], children[1]}, children[2]);
  }
  const OpCode code = expr.as<Op>()->code;
  return code == OpCode::cast ? cast(children[0], expr.type()) : op(code, std::move(children));
}

}  // namespace outboard::ir
