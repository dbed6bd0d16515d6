#include "transform/fold_constants.hpp"

#include <algorithm>
#include <utility>

#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "ir/traverse.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

std::optional<Rational> exact_result(const Op& applied) {
  // Repeated squaring would otherwise make fractions of any size.
  constexpr std::int64_t most_bits = 8192;
  const auto a = exact_value(applied.operands.front());
  const auto b = exact_value(applied.operands.back());
  if (!a || !b || a->bits() + b->bits() > most_bits) return std::nullopt;
  switch (applied.code) {
    case OpCode::add: return *a + *b;
    case OpCode::sub: return *a - *b;
    case OpCode::mul: return *a * *b;
    case OpCode::div: return b->sign() != 0 ? std::optional(*a / *b) : std::nullopt;
    case OpCode::neg: return -*a;
    case OpCode::cast: return a;
    default: return std::nullopt;
  }
}

std::optional<Expr> by_algebra(const Op& applied, Type type) {
  if (const auto exact = exact_result(applied)) return real(*exact, type);
  const Expr& a = applied.operands.front();
  const Expr& b = applied.operands.back();
  const Expr zero = real(0, type);
  const Expr one = real(1, type);
  switch (applied.code) {
    case OpCode::add:
    case OpCode::sub:
      if (b == zero) return a;
      if (a == zero) return applied.code == OpCode::add ? b : -b;
      break;
    case OpCode::mul:
      if (a == zero || b == one) return a;
      if (b == zero || a == one) return b;
      break;
    case OpCode::div:
      if (a == zero || b == one) return a;
      break;
    case OpCode::neg:
      if (const auto* inner = a.operands_of(OpCode::neg)) return inner->front();
      break;
    default: break;
  }
  return std::nullopt;
}

Expr fold_node(const Expr& node, Arithmetic arithmetic) {
  const auto* applied = node.as<Op>();
  if (applied == nullptr) return node;
  if (arithmetic == Arithmetic::real && is_real(node.type())) {
    if (const auto simpler = by_algebra(*applied, node.type())) return *simpler;
  }
  std::vector<Value> values;
  for (const Expr& operand : applied->operands) {
    if (const auto* number = operand.as<Const>()) values.push_back(number->value);
  }
  if (values.size() == applied->operands.size()) {
    const auto value = info(applied->code).evaluate(values, node.type());
    return value ? constant(*value) : node;
  }
  if (applied->code == OpCode::cast) return convert(applied->operands[0], node.type());
  return tidy(applied->code, applied->operands);
}

class Folder {
 public:
  explicit Folder(Arithmetic arithmetic) : arithmetic_(arithmetic) {}

  Body fold(const Body& body) {
    Body result;
    for (const Stmt& original : body) {
      const Stmt stmt =
          map_bodies(map_expressions(original, [&](const Expr& e) { return fold(e); }),
                     [&](const Body& inner) { return fold(inner); });
      if (const auto* branch = stmt.as<If>(); branch != nullptr && branch->condition.as_integer()) {
        append(result, branch->condition.as_integer() != 0 ? branch->then : branch->otherwise);
      } else if (const auto* let = stmt.as<Let>(); let != nullptr && let->value.as<Const>()) {
        known_.emplace(let->var, let->value);
      } else if (!does_nothing(stmt)) {
        result.push_back(stmt);
      }
    }
    return result;
  }

 private:
  Expr fold(const Expr& expr) const {
    return fold_constants(substitute(expr, known_), arithmetic_);
  }

  static bool does_nothing(const Stmt& stmt) {
    if (const auto* check = stmt.as<Check>()) return check->condition == boolean(true);
    const auto* loop = stmt.as<For>();
    return loop != nullptr && loop->kind != LoopKind::pipelined &&
           (loop->body.empty() || less(loop->range.begin, loop->range.end) == boolean(false));
  }

  Arithmetic arithmetic_;
  Substitution known_;
};

}  // namespace

Expr fold_constants(const Expr& expr, Arithmetic arithmetic) {
  return rewrite(expr, [&](const Expr& node) { return fold_node(node, arithmetic); });
}

Program fold_constants(Program program) {
  // Allocations' shapes are folded, and a copy needs shapes that look equal.
  for (Buffer& buffer : program.buffers) {
    buffer = map_expressions(buffer,
                             [&](const Expr& e) { return fold_constants(e, program.arithmetic); });
  }
  program.body = Folder(program.arithmetic).fold(program.body);
  return program;
}

}  // namespace outboard::transform
