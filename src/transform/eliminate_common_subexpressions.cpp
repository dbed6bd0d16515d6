#include "transform/eliminate_common_subexpressions.hpp"

#include <utility>

#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "support/error.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

/// Memory does not change while these statements' expressions are evaluated.
void share_within(const Body& run, Body& result) {
  std::vector<Expr> roots;
  for (const Stmt& stmt : run) {
    for (const Expr& root : expressions(stmt)) roots.push_back(root);
  }
  const auto uses = count_uses(roots);
  // An index keeps its form, which shows how the access moves from one iteration to the next.
  std::unordered_set<Expr> indices;
  const auto keep_form = [&](const auto& access) {
    for (const Expr& index : access.indices) {
      for_each_node(index, [&](const Expr& part) {
        if (part.operands_of(OpCode::add) || part.operands_of(OpCode::sub)) indices.insert(part);
      });
    }
  };
  for_each_node(roots, [&](const Expr& node) {
    if (const auto* read = node.as<Load>()) keep_form(*read);
  });
  if (const auto* store = run.back().as<Store>()) keep_form(*store);

  Substitution shared;
  const auto share = [&](const Expr& node) {
    if (shared.contains(node)) return;
    std::vector<Expr> parts = children(node);
    const bool leaf = parts.empty() && node.as<Load>() == nullptr;
    for (Expr& part : parts) part = shared.at(part);
    Expr value = with_children(node, std::move(parts));
    if (uses.at(node) > 1 && !leaf && !indices.contains(node)) {
      const Symbol name(node.as<Load>() != nullptr ? node.as<Load>()->buffer.name() : "s",
                        node.type());
      result.emplace_back(Let{name, value});
      value = name;
    }
    shared.emplace(node, value);
  };
  for (const Stmt& stmt : run) {
    for_each_node(expressions(stmt), share);
    result.push_back(map_expressions(stmt, [&](const Expr& root) { return shared.at(root); }));
  }
}

Body eliminate(const Body& body) {
  Body result;
  Body run;
  const auto end_run = [&] {
    if (!run.empty()) share_within(std::exchange(run, {}), result);
  };
  for (const Stmt& stmt : body) {
    const bool stores = stmt.as<Store>() != nullptr;
    const bool simple = stores || stmt.as<Let>() != nullptr;
    if (simple) run.push_back(stmt);
    if (stores || !simple) end_run();
    if (!simple) result.push_back(map_bodies(stmt, eliminate));
  }
  end_run();
  return result;
}

}  // namespace

Program eliminate_common_subexpressions(Program program) {
  require(program.stage != Stage::array, "common subexpressions are named in loops, not maps");
  program.body = eliminate(program.body);
  return program;
}

}  // namespace outboard::transform
