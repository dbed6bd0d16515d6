#include "emit/c_expressions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::emit {
namespace {

using namespace ir;

std::string literal(const Value& value) {
  if (!is_real(value.type)) {
    if (value.type == Type::u32) return fmt::format("{}U", value.integer);
    if (value.type == Type::u64)
      return fmt::format("{}UL", static_cast<std::uint64_t>(value.integer));
    if (value.type == Type::i32 && value.integer == std::numeric_limits<std::int32_t>::min()) {
      return "(-__INT32_MAX__ - 1)";
    }
    if (value.integer == std::numeric_limits<std::int64_t>::min()) return "(-__INT64_MAX__ - 1)";
    // With a suffix, arithmetic on literals alone is 64-bit too.
    const char* suffix = value.type == Type::i64 ? "L" : "";
    return fmt::format(fmt::runtime(value.integer < 0 ? "({}{})" : "{}{}"), value.integer, suffix);
  }
  const char* suffix = value.type == Type::f32 ? "f" : "";
  std::string digits;
  if (std::isnan(value.real)) {
    digits = fmt::format("__builtin_nan{}(\"\")", suffix);
  } else if (std::isinf(value.real)) {
    digits = fmt::format("__builtin_inf{}()", suffix);
  } else {
    const double size = std::abs(value.real);
    digits = value.type == Type::f32 ? fmt::format("{}", static_cast<float>(size))
                                     : fmt::format("{}", size);
    digits += (digits.find_first_of(".e") == std::string::npos ? ".0" : "") + std::string(suffix);
  }
  return std::signbit(value.real) ? "(-" + digits + ")" : digits;
}

}  // namespace

CExpressions::CExpressions(CFile& file, const VectorContext* vector, std::span<const Expr> roots)
    : file_(file), vector_(vector), uses_(count_uses(roots)) {
  if (vector == nullptr) return;
  for_each_node(roots, [&](const Expr& node) {
    const auto* var = node.as<Var>();
    if ((var != nullptr && vector->varying.contains(var->symbol)) ||
        std::ranges::any_of(children(node), [&](const Expr& e) { return varying_.contains(e); })) {
      varying_.insert(node);
    }
  });
}

CType CExpressions::type_of(const Expr& expr) const {
  return {expr.type(), varying_.contains(expr) ? vector_->lanes.count : 1};
}

std::string CExpressions::operator()(const Expr& expr) {
  if (const auto found = named_.find(expr); found != named_.end()) return found->second;
  const auto uses = uses_.find(expr);
  const bool shared = uses != uses_.end() && uses->second > 1 && expr.node().tree_size > 12;
  std::string text = spell(expr);
  if (!shared && expr.node().depth % 48 != 0) return text;
  const std::string name = file_.names.fresh("part");
  file_.out.line("const {} {} = {};", file_.library.type(type_of(expr)), name, text);
  return named_[expr] = name;
}

std::string CExpressions::in_all_lanes(const Expr& expr) {
  std::string text = (*this)(expr);
  if (vector_ == nullptr || varying_.contains(expr)) return text;
  return fmt::format("{}({})", file_.library.broadcast({expr.type(), vector_->lanes.count}), text);
}

std::string CExpressions::spell(const Expr& expr) {
  if (const auto* number = expr.as<Const>()) return literal(number->value);
  if (const auto* var = expr.as<Var>()) {
    const std::string& name = file_.names(var->symbol);
    if (vector_ == nullptr || var->symbol != vector_->var) return name;
    return fmt::format("{}({})", file_.library.ramp(vector_->lanes.count), name);
  }
  if (const auto* read = expr.as<Load>()) {
    return varying_.contains(expr) ? vector_load(*read) : element(read->buffer, read->indices);
  }
  require(expr.as<Op>() != nullptr, "a reduction reached the emitter");
  return operation(expr, *expr.as<Op>());
}

std::string CExpressions::operation(const Expr& expr, const Op& applied) {
  const CType result = type_of(expr);
  if (applied.code == OpCode::cast) return conversion(applied.operands[0], result);
  std::vector<std::string> in;
  for (const Expr& operand : applied.operands) {
    in.push_back(result.lanes > 1 ? in_all_lanes(operand) : (*this)(operand));
  }
  const OpInfo& row = info(applied.code);
  if (row.c.infix.empty()) {
    const CType operand{applied.operands.back().type(), result.lanes};
    return fmt::format("{}({})", file_.library.operation(applied.code, operand), join(in, ", "));
  }
  std::string text = in.size() == 1 ? fmt::format("({}{})", row.c.infix, in[0])
                                    : fmt::format("({} {} {})", in[0], row.c.infix, in[1]);
  // C computes on narrow scalars as ints.
  if (result.lanes == 1 && is_integer(result.element) && result.bytes() < 4) {
    return fmt::format("(({}){})", file_.library.type(result), text);
  }
  if (result.lanes == 1 || row.signature != Signature::comparison) return text;
  return fmt::format("__builtin_convertvector({}, {})", text, file_.library.type(result));
}

std::string CExpressions::conversion(const Expr& from, CType to) {
  std::string text = (*this)(from);
  const std::string type = file_.library.type(to);
  if (to.lanes == 1) return fmt::format("(({}){})", type, text);
  if (from.type() == Type::boolean) text = "-" + text;
  if (to.element == Type::boolean) text += " != 0";
  return fmt::format("__builtin_convertvector({}, {})", text, type);
}

std::string CExpressions::vector_load(const Load& load) {
  const CType type{load.buffer.type(), vector_->lanes.count};
  const auto at = [&](std::int64_t move, const std::string& as) {
    std::vector<Expr> indices = load.indices;
    indices.back() = indices.back() + move;
    return fmt::format("(*({} *)&{})", as, element(load.buffer, indices));
  };
  const int past = static_cast<int>(split_offset(load.indices.back()).offset & (type.lanes - 1));
  if (vector_->lanes.masked && past == 0) return at(0, file_.library.type(type));
  if (!vector_->lanes.shuffled) return at(0, file_.library.unaligned_type(type));
  const std::string shift = file_.library.shift(type, past);
  const std::string low = at(-past, file_.library.type(type));
  return fmt::format("{}({}, {})", shift, low, at(type.lanes - past, file_.library.type(type)));
}

std::string CExpressions::element(const Symbol& buffer, const std::vector<Expr>& indices) {
  const std::string name = file_.names(buffer);
  if (indices.empty()) return name + "[0]";
  // The row's address is written apart from the place in it, so that it leaves the inner loop.
  // A constant offset goes last, so that neighbouring rows are seen to share that address.
  const std::vector<Expr> steps = strides(file_.buffers.at(buffer));
  Expr row = 0;
  Expr offset = 0;
  for (std::size_t axis = 0; axis + 1 < indices.size(); ++axis) {
    const auto [base, constant] = split_offset(indices[axis]);
    row = row + base * steps[axis];
    offset = offset + constant * steps[axis];
  }
  Expr column = indices.back() * steps.back();
  Expr& with_offset = offset.as_integer() ? column : row;
  with_offset = with_offset + offset;
  CExpressions first_lane(file_, nullptr, std::vector{row, column});
  if (row == Expr(0)) return fmt::format("{}[{}]", name, first_lane(column));
  const std::string row_text = first_lane(row);
  return fmt::format("({} + {})[{}]", name, row_text, first_lane(column));
}

}  // namespace outboard::emit
