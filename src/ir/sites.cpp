#include "ir/sites.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/traverse.hpp"
#include "support/error.hpp"

namespace outboard::ir {

Stmt find_declaration(const Program& program, const Symbol& symbol) {
  std::optional<Stmt> found;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    if (!found && std::ranges::count(declared_by(stmt), symbol) > 0) found = stmt;
  });
  require(found.has_value(), "no statement declares " + symbol.name());
  return *found;
}

For find_loop(const Program& program, const Symbol& var) {
  const Stmt stmt = find_declaration(program, var);
  require(stmt.as<For>() != nullptr, var.name() + " is not a loop");
  return *stmt.as<For>();
}

Program replace_loop(Program program, const Symbol& var, const Body& replacement) {
  program.body = rewrite(program.body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    return loop != nullptr && loop->range.var == var ? replacement : Body{stmt};
  });
  return program;
}

std::optional<Stmt> find_next(const Program& program, const Stmt& stmt) {
  std::optional<Stmt> next;
  const auto search = [&](const Body& body) {
    const auto found = std::ranges::find(body, stmt);
    if (body.end() - found > 1) next = *(found + 1);
  };
  search(program.body);
  for_each_stmt(program.body, [&](const Stmt& outer) {
    for (const Body* inner : bodies(outer)) search(*inner);
  });
  return next;
}

Program replace_pair(Program program, const Stmt& first, const Body& replacement) {
  const std::function<Body(const Body&)> replace = [&](const Body& body) {
    Body result;
    for (auto stmt = body.begin(); stmt != body.end(); ++stmt) {
      const bool found = *stmt == first && body.end() - stmt > 1;
      append(result, found ? replacement : Body{map_bodies(*stmt, replace)});
      if (found) ++stmt;
    }
    return result;
  };
  program.body = replace(program.body);
  return program;
}

std::vector<Symbol> all_loops(const Body& body) {
  std::vector<Symbol> loops;
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) loops.push_back(loop->range.var);
  });
  return loops;
}

std::vector<For> perfect_nest(const For& loop) {
  std::vector<For> loops;
  for (const For* next = &loop; next != nullptr;) {
    loops.push_back(*next);
    next = next->body.size() == 1 ? next->body[0].as<For>() : nullptr;
  }
  return loops;
}

std::vector<For> parallel_box(const For& loop) {
  std::vector<For> box;
  SymbolSet outer;
  const auto fixed = [&](const Expr& e) { return !e.node().reads_memory && !mentions(e, outer); };
  for (For& next : perfect_nest(loop)) {
    if (next.kind != LoopKind::parallel || next.step != 1) break;
    if (!fixed(next.range.begin) || !fixed(next.range.end)) break;
    outer.insert(next.range.var);
    box.push_back(std::move(next));
  }
  return box;
}

Body nest(std::span<const For> loops, Body innermost) {
  if (loops.empty()) return innermost;
  For outer = loops[0];
  outer.body = nest(loops.subspan(1), std::move(innermost));
  return {std::move(outer)};
}

}  // namespace outboard::ir
