#include "transform/fuse_loops.hpp"

#include <algorithm>

#include "analysis/dependences.hpp"
#include "analysis/patterns.hpp"
#include "analysis/sums.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {

using namespace ir;

Outcome<Program> fuse_loops(const Program& program, const Symbol& first) {
  const Stmt site = find_declaration(program, first);
  const std::optional<Stmt> next = find_next(program, site);
  For fused = find_loop(program, first);
  const For* second = next ? next->as<For>() : nullptr;
  const auto is_plain = [](const For& loop) {
    return (loop.kind == LoopKind::serial || loop.kind == LoopKind::parallel) && loop.step == 1 &&
           !(loop.range.end - loop.range.begin).node().reads_memory &&
           !loop.range.begin.node().reads_memory;
  };
  if (second == nullptr || !is_plain(fused) || !is_plain(*second) ||
      !analysis::same_sum(fused.range.begin, second->range.begin) ||
      !analysis::same_sum(fused.range.end, second->range.end)) {
    return refuse("only two neighbouring, unscheduled loops over the same range can be fused");
  }
  const Body moved = substitute(second->body, {{second->range.var, first}});
  const analysis::Effects early = analysis::effects(fused.body);
  const analysis::Effects late = analysis::effects(moved);
  if (early.ordered || early.may_fail || late.ordered || late.may_fail)
    return refuse("the loops hold statements that must stay in order");
  append(fused.body, moved);
  if (second->kind == LoopKind::serial) fused.kind = LoopKind::serial;
  const Program result = replace_pair(program, site, {fused});

  const auto touches = [](const analysis::Effects& effects, const Symbol& buffer) {
    return std::ranges::count(effects.accesses, buffer, &analysis::Access::buffer) > 0;
  };
  std::vector<analysis::Access> common = early.accesses;
  common.insert(common.end(), late.accesses.begin(), late.accesses.end());
  std::erase_if(common, [&](auto& access) {
    return !touches(early, access.buffer) || !touches(late, access.buffer);
  });
  const auto buffers = all_buffers(program);
  const auto wraps = [&](const analysis::Access& access) {
    return buffers.at(access.buffer).layout.ring.has_value();
  };
  if (std::ranges::none_of(common, wraps) &&
      keep_to_themselves(common, first, declared_in({fused})))
    return result;
  const analysis::Dependences dependences(result, find_declaration(result, first));
  const auto conflict =
      dependences.find(early.accesses, late.accesses, unequal(first, dependences.second(first)));
  if (conflict) return refuse("the loops cannot be fused: {}", *conflict);
  return result;
}

}  // namespace outboard::transform
