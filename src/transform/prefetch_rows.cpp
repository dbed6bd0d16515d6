#include "transform/prefetch_rows.hpp"

#include <algorithm>

#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {

using namespace ir;

Outcome<Program> prefetch_rows(const Program& program, const Symbol& rows) {
  const std::vector<For> loops = perfect_nest(find_loop(program, rows));
  if (loops.size() != 2 || loops[1].kind != LoopKind::vector) {
    return refuse("loop {} does not hold just a vector loop", rows.name());
  }
  const Symbol& column = loops[1].range.var;
  const SymbolSet locals = declared_in(loops[1].body);
  std::vector<Expr> touched;
  for (analysis::Access access : analysis::effects(loops[1].body).accesses) {
    if (access.indices.empty() || split_offset(access.indices.back()).base != Expr(column))
      continue;
    access.indices.back() = column;
    const Expr row = load(access.buffer, access.indices);
    const auto reads = [](const Expr& index) { return index.node().reads_memory; };
    if (!mentions(row, locals) && std::ranges::none_of(access.indices, reads))
      touched.push_back(row);
  }
  std::unordered_set<Expr> covered(touched.begin(), touched.end());
  Body body;
  for (const Expr& row : touched) {
    const Expr next = substitute(row, {{rows, rows + loops[0].step}});
    if (covered.insert(next).second) {
      body.emplace_back(Prefetch{next.as<Load>()->buffer, next.as<Load>()->indices});
    }
  }
  append(body, loops[1].body);
  return replace_loop(program, rows, nest(loops, body));
}

}  // namespace outboard::transform
