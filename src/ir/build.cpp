#include "ir/build.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/ops.hpp"

namespace outboard::ir {
namespace {

/// Offsets stay far from overflow, so that they can be added freely.
bool is_small(std::int64_t value) { return value > -(1LL << 50) && value < (1LL << 50); }

Expr join_offset(const Expr& base, std::int64_t offset) {
  if (offset == 0) return base;
  if (base.as_integer() == 0) return offset;
  return offset > 0 ? op(OpCode::add, {base, offset}) : op(OpCode::sub, {base, -offset});
}

/// Keeps an index's constant part outermost, where `split_offset` finds it.
std::optional<Expr> tidy_index(OpCode code, const Expr& first, const Expr& second) {
  const auto [a, i] = split_offset(first);
  const auto [b, j] = split_offset(second);
  switch (code) {
    case OpCode::add:
      if (a.as_integer() == 0) return join_offset(b, i + j);
      return join_offset(b.as_integer() == 0 ? a : op(code, {a, b}), i + j);
    case OpCode::sub:
      if (a == b) return i - j;
      return join_offset(b.as_integer() == 0 ? a : op(code, {a, b}), i - j);
    case OpCode::mul:
      if (first.as_integer() == 0 || second.as_integer() == 1) return first;
      if (second.as_integer() == 0 || first.as_integer() == 1) return second;
      break;
    case OpCode::floor_div:
      if (second.as_integer() == 1) return first;
      break;
    case OpCode::floor_mod:
      if (second.as_integer() == 1) return 0;
      break;
    default: break;
  }
  if (a != b) return std::nullopt;
  if (code == OpCode::min || code == OpCode::max) {
    return (i < j) == (code == OpCode::min) ? first : second;
  }
  if (info(code).signature == Signature::comparison) return tidy(code, {i, j});
  return std::nullopt;
}

std::optional<Expr> tidy_logic(OpCode code, const std::vector<Expr>& operands) {
  if (code == OpCode::select) {
    if (const auto known = operands[0].as_integer()) return operands[*known != 0 ? 1 : 2];
    if (operands[1] == operands[2]) return operands[1];
  }
  if (code == OpCode::logical_and || code == OpCode::logical_or) {
    const std::int64_t neutral = code == OpCode::logical_and ? 1 : 0;
    for (const int side : {0, 1}) {
      if (const auto known = operands[side].as_integer()) {
        return operands[*known == neutral ? 1 - side : side];
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Expr boolean(bool value) { return constant(Value::of_bool(value)); }

Expr number(std::int64_t value, Type type) {
  return is_real(type) ? real(value, type) : constant(Value::of_integer(value, type));
}

Expr tidy(OpCode code, std::vector<Expr> operands) {
  const Type type = result_type(code, operands);
  if (std::ranges::all_of(operands, [](const Expr& e) { return e.as_integer().has_value(); })) {
    std::vector<Value> values;
    values.reserve(operands.size());
    for (const Expr& operand : operands) values.push_back(operand.as<Const>()->value);
    const auto value = info(code).evaluate(values, type);
    return value ? constant(*value) : op(code, std::move(operands));
  }
  const bool on_indices = operands.size() == 2 && operands[0].type() == Type::i64;
  const auto tidied =
      on_indices ? tidy_index(code, operands[0], operands[1]) : tidy_logic(code, operands);
  return tidied ? *tidied : op(code, std::move(operands));
}

Expr convert(const Expr& expr, Type type) { return expr.type() == type ? expr : cast(expr, type); }

Offset split_offset(const Expr& index) {
  if (const auto value = index.as_integer(); value && is_small(*value)) return {0, *value};
  for (const OpCode code : {OpCode::add, OpCode::sub}) {
    const auto* operands = index.operands_of(code);
    if (operands == nullptr) continue;
    if (const auto value = (*operands)[1].as_integer(); value && is_small(*value)) {
      return {(*operands)[0], code == OpCode::add ? *value : -*value};
    }
  }
  return {index, 0};
}

}  // namespace outboard::ir
