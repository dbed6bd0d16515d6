#include "transform/lift_divisions.hpp"

#include "ir/build.hpp"
#include "ir/traverse.hpp"

namespace outboard::transform {

using namespace ir;

Program lift_divisions(Program program) {
  if (program.arithmetic != Arithmetic::real) return program;
  program.body = rewrite(program.body, [](const Stmt& stmt) -> Body {
    const auto* map = stmt.as<Map>();
    if (map == nullptr || map->ranges.empty()) return {stmt};
    const SymbolSet row{map->ranges.back().var};
    const ExprFunction lift = [&](const Expr& node) {
      const auto* in = node.operands_of(OpCode::div);
      if (in == nullptr || mentions((*in)[1], row) || !mentions((*in)[0], row)) return node;
      return (*in)[0] * (real(1, node.type()) / (*in)[1]);
    };
    Map lifted = *map;
    for (Store& store : lifted.stores) store.value = rewrite(store.value, lift);
    return {lifted};
  });
  return program;
}

}  // namespace outboard::transform
