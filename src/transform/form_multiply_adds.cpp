#include "transform/form_multiply_adds.hpp"

#include "ir/build.hpp"
#include "ir/traverse.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

Body fuse_products(const Stmt& stmt) {
  const std::vector<Expr> roots = expressions(stmt);
  const auto uses = count_uses(roots);
  Substitution fused;
  for_each_node(roots, [&](const Expr& node) {
    std::vector<Expr> in = children(node);
    const auto lone_product = [&](std::size_t i) {
      return in[i].operands_of(OpCode::mul) != nullptr && uses.at(in[i]) == 1;
    };
    const bool adds = node.operands_of(OpCode::add) != nullptr;
    const bool sums = is_real(node.type()) && (adds || node.operands_of(OpCode::sub) != nullptr);
    const bool right = sums && lone_product(1);
    const bool left = sums && !right && lone_product(0);
    for (Expr& child : in) child = fused.at(child);
    if (!left && !right) {
      fused.emplace(node, with_children(node, in));
      return;
    }
    const std::vector<Expr> factors = children(in[right ? 1 : 0]);
    const Expr& other = in[right ? 0 : 1];
    fused.emplace(node, op(OpCode::fma, {right && !adds ? -factors[0] : factors[0], factors[1],
                                         left && !adds ? -other : other}));
  });
  return {map_expressions(stmt, [&](const Expr& root) { return fused.at(root); })};
}

}  // namespace

Program form_multiply_adds(Program program) {
  program.body = rewrite(program.body, fuse_products);
  return program;
}

}  // namespace outboard::transform
