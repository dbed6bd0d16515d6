#include "pde/linear.hpp"

#include <algorithm>

#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "transform/fold_constants.hpp"

namespace outboard::pde::detail {

using namespace ir;

std::optional<Line> split_linear(const ir::Expr& expression, const ir::Expr& unknown) {
  const ir::Expr zero = real(0, unknown.type());
  // Holds only the nodes that involve the unknown.
  std::unordered_map<ir::Expr, Line> lines{{unknown, {real(1, unknown.type()), zero}}};
  const auto line_of = [&](const ir::Expr& node) {
    return lines.contains(node) ? lines.at(node) : Line{zero, node};
  };
  bool linear = true;
  for_each_node(expression, [&](const ir::Expr& node) {
    const std::vector<ir::Expr> in = children(node);
    const auto involved =
        std::ranges::count_if(in, [&](const auto& e) { return lines.contains(e); });
    if (involved == 0) return;
    linear &= node.as<Op>() != nullptr;
    if (!linear) return;
    const OpCode code = node.as<Op>()->code;
    const bool sums = code == OpCode::add || code == OpCode::sub || code == OpCode::neg;
    const bool chooses = code == OpCode::select && !lines.contains(in[0]);
    linear &= sums || chooses || (code == OpCode::mul && involved == 1) ||
              (code == OpCode::div && !lines.contains(in[1]));
    if (!linear) return;
    std::vector<ir::Expr> slopes;
    std::vector<ir::Expr> intercepts;
    for (const ir::Expr& operand : in) {
      const bool is_term = sums || (chooses && is_real(operand.type())) || lines.contains(operand);
      slopes.push_back(is_term ? line_of(operand).slope : operand);
      intercepts.push_back(line_of(operand).intercept);
    }
    lines.emplace(node, Line{with_children(node, slopes), with_children(node, intercepts)});
  });
  if (!linear) return std::nullopt;
  const auto [slope, intercept] = line_of(expression);
  return Line{transform::fold_constants(slope, Arithmetic::real),
              transform::fold_constants(intercept, Arithmetic::real)};
}

}  // namespace outboard::pde::detail
