#include <fmt/core.h>

#include "ir/ops.hpp"
#include "pde/nodes.hpp"
#include "support/overloaded.hpp"

namespace outboard::pde {
namespace {

using namespace detail;

/// Writes a formula until the text is long enough: shared parts could make it of any length.
class Formatter {
 public:
  static constexpr std::size_t longest = 2000;

  void write(const Expr& expr, int context = 0) {
    if (text_.size() > longest) return;
    const std::vector<Expr>& in = node_of(expr).operands;
    std::visit(
        Overloaded{
            [&](const Number& number) { text_ += fmt::format("{}", number.value); },
            [&](const Index& index) { text_ += name_of(index.axis); },
            [&](const Spacing& spacing) {
              text_ +=
                  spacing.axis == Axis::time ? "dt" : fmt::format("h_{}", name_of(spacing.axis));
            },
            [&](const ConstantUse& constant) { text_ += constant.data->name; },
            [&](const Element& element) { list(element.field->name + "[", in, "]"); },
            [&](const Operation& applied) { operation(applied.code, in, context); },
            [&](const Difference& difference) {
              const std::string power =
                  difference.derivative == 1 ? "" : std::to_string(difference.derivative);
              list(fmt::format("d{}{}(", name_of(difference.axis), power), in, ")");
            },
            [&](const Shift& shift) { list(fmt::format("at_{}(", name_of(shift.axis)), in, ")"); },
            [&](const Solution& /*solution*/) { list("solve(", in, ")"); }},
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

  void operation(ir::OpCode code, const std::vector<Expr>& in, int context) {
    const ir::OpInfo& row = info(code);
    if (code == ir::OpCode::neg) {
      text_ += '-';
      return write(in[0], info(ir::OpCode::mul).precedence + 1);
    }
    if (row.symbol.empty()) return list(std::string(row.name) + "(", in, ")");
    if (row.precedence < context) text_ += '(';
    write(in[0], row.precedence);
    text_ += fmt::format(" {} ", row.symbol);
    write(in[1], row.precedence + 1);
    if (row.precedence < context) text_ += ')';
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
