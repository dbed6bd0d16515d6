#include "transform/permutable.hpp"

#include <algorithm>

#include "analysis/dependences.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {

using namespace ir;

std::optional<Refusal> check_permutable(const Program& program, std::span<const For> band) {
  const Stmt site = find_declaration(program, band[0].range.var);
  const analysis::Effects effects = analysis::effects(band[0].body);
  SymbolSet changing = effects.written();
  for (const For& loop : band) {
    const std::string& name = loop.range.var.name();
    if (loop.kind != LoopKind::serial && loop.kind != LoopKind::parallel) {
      return refuse("loop {} is already scheduled", name);
    }
    // An inner loop's bounds may come to be evaluated where an outer loop is empty.
    for (const Expr& bound : {loop.range.begin, loop.range.end}) {
      if (mentions(bound, changing) || (&loop != band.data() && bound.node().reads_memory)) {
        return refuse("the bounds of loop {} are not fixed", name);
      }
    }
    changing.insert(loop.range.var);
  }
  if (std::ranges::all_of(band, is_independent, &For::kind) || band.size() == 1)
    return std::nullopt;
  if (effects.ordered || effects.may_fail) {
    return refuse("the loops hold statements that must stay in order");
  }
  const analysis::Dependences dependences(program, site);
  for (const For& forwards : band) {
    for (const For& backwards : band) {
      if (&forwards == &backwards) continue;
      const Symbol& a = forwards.range.var;
      const Symbol& b = backwards.range.var;
      const Expr crosses = less(a, dependences.second(a)) && less(dependences.second(b), b);
      if (const auto conflict = dependences.find(effects.accesses, effects.accesses, crosses)) {
        return refuse("loops {} and {} cannot be reordered: {}", a.name(), b.name(), *conflict);
      }
    }
  }
  return std::nullopt;
}

}  // namespace outboard::transform
