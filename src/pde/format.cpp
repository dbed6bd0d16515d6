#include <fmt/core.h>

#include <array>
#include <cmath>

#include "ir/ops.hpp"
#include "pde/substitution.hpp"
#include "support/overloaded.hpp"

namespace outboard::pde {
namespace {

using namespace detail;
using ir::OpCode;

/// How tightly each form binds. The rest are as in the operator table.
constexpr int sum_precedence = 4;
constexpr int product_precedence = 5;
constexpr int power_precedence = 6;

std::string function_name(OpCode code) {
  switch (code) {
    case OpCode::abs: return "Abs";
    case OpCode::min: return "Min";
    case OpCode::max: return "Max";
    case OpCode::ceil: return "ceiling";
    case OpCode::floor_mod: return "Mod";
    case OpCode::logical_and: return "And";
    case OpCode::logical_or: return "Or";
    case OpCode::logical_not: return "Not";
    default: return std::string(info(code).name);
  }
}

/// Such as "x - 1/2".
std::string place_name(const Axis& axis, double offset) {
  if (offset == 0) return name_of(axis);
  const double size = std::abs(offset);
  const bool in_halves = size != std::floor(size) && 2 * size == std::floor(2 * size);
  return fmt::format("{} {} {}{}", name_of(axis), offset < 0 ? '-' : '+',
                     in_halves ? 2 * size : size, in_halves ? "/2" : "");
}

/// Writes a formula until the text is long enough: shared parts could make it of any length.
class Formatter {
 public:
  static constexpr std::size_t longest = 2000;

  void write(const Expr& expr, int context = 0) {
    if (text_.size() > longest) return;
    const std::vector<Expr>& in = node_of(expr).operands;
    std::visit(Overloaded{[&](const Number& value) { number(value, context); },
                          [&](const Index& index) { text_ += name_of(index.axis); },
                          [&](const Spacing& step) {
                            text_ += step.axis == Axis::time ? "dt" : "h_" + name_of(step.axis);
                          },
                          [&](const ConstantUse& constant) { text_ += constant.data->name; },
                          [&](const detail::Element& read) { element(read, in); },
                          [&](const Operation& applied) { operation(applied.code, in, context); },
                          [&](const Differentiation& how) { derivative(how, in); },
                          [&](const Difference& /*stencil*/) { list("Difference(", in, ")"); },
                          [&](const Shift& shift) {
                            list("Subs(", {in[0], make(Index{shift.axis}), in[1]}, ")");
                          },
                          [&](const Solution& /*solution*/) { write(in[0], context); }},
               node_of(expr).kind);
  }

  [[nodiscard]] std::string text() const {
    return text_.size() > longest ? text_.substr(0, longest) + "..." : text_;
  }

 private:
  void list(const std::string& open, const std::vector<Expr>& items, const char* close) {
    text_ += open;
    for (const Expr& item : items) {
      if (&item != items.data()) text_ += ", ";
      write(item);
    }
    text_ += close;
  }

  void number(const Number& number, int context) {
    const std::string text = number.exact ? number.exact->str() : fmt::format("{}", number.value);
    const bool is_compound = number.value < 0 || number.exact;
    text_ += is_compound && context > product_precedence ? fmt::format("({})", text) : text;
  }

  void element(const detail::Element& read, const std::vector<Expr>& indices) {
    const Field& field = *read.field;
    if (read.is_explicit) return list(field.name + "[", indices, "]");
    text_ += field.name + "(";
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const Axis& axis = field.axes[i];
      if (i > 0) text_ += ", ";
      if (const auto offset = offset_from(indices[i], axis)) {
        text_ += place_name(axis, *offset + field.site[axis].value_or(0));
      } else {
        write(indices[i]);
      }
    }
    text_ += ')';
  }

  void derivative(const Differentiation& how, const std::vector<Expr>& in) {
    constexpr std::array sides{"left", "centered", "right"};
    list("Derivative(", {in[0]}, ", ");
    text_ += how.derivative == 1 ? name_of(how.axis)
                                 : fmt::format("({}, {})", name_of(how.axis), how.derivative);
    const Node& operand = node_of(in[0]);
    const auto usual = is_temporal(how.axis) ? operand.time_order : operand.space_order;
    if (how.order != usual.value_or(2)) text_ += fmt::format(", fd_order={}", how.order);
    if (how.side) text_ += fmt::format(", side={}", sides[static_cast<std::size_t>(*how.side)]);
    for (const auto& [axis, offset] : how.x0) text_ += ", x0=" + place_name(axis, offset);
    if (in.size() > 1) list(", weights=[", {in.begin() + 1, in.end()}, "]");
    text_ += how.transposed ? ").T" : ")";
  }

  void piecewise(const std::vector<Expr>& in) {
    list("Piecewise((", {in[1], in[0]}, "), ");
    Expr rest = in[2];
    for (; applies(rest, OpCode::select); rest = Expr(node_of(rest).operands[2])) {
      list("(", {node_of(rest).operands[1], node_of(rest).operands[0]}, "), ");
    }
    list("(", {rest}, ", True))");
  }

  void operation(OpCode code, const std::vector<Expr>& in, int context) {
    const ir::OpInfo& row = info(code);
    if (code == OpCode::select) return piecewise(in);
    const int binding = code == OpCode::pow   ? power_precedence
                        : code == OpCode::neg ? product_precedence
                                              : row.precedence;
    if (binding == 0 || row.signature == ir::Signature::logical) {
      return list(function_name(code) + "(", in, ")");
    }
    if (binding < context) text_ += '(';
    if (code == OpCode::neg) {
      text_ += '-';
      write(in[0], product_precedence);
    } else {
      const std::string symbol(code == OpCode::pow ? "**" : row.symbol);
      write(in[0],
            binding == sum_precedence || binding == product_precedence ? binding : binding + 1);
      text_ += binding > sum_precedence ? symbol : fmt::format(" {} ", symbol);
      write(in[1], binding + 1);
    }
    if (binding < context) text_ += ')';
  }

  std::string text_;
};

}  // namespace

std::string Expr::str() const {
  Formatter formatter;
  formatter.write(*this);
  return formatter.text();
}

}  // namespace outboard::pde
