#include "transform/fuse_maps.hpp"

#include <algorithm>

#include "analysis/dependences.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using analysis::Access;

bool same_ranges(const Map& a, const Map& b) {
  return std::ranges::equal(a.ranges, b.ranges, [](const Range& one, const Range& other) {
    return one.begin == other.begin && one.end == other.end && !one.begin.node().reads_memory &&
           !one.end.node().reads_memory;
  });
}

/// For each element that only one store of one point assigns: its load, and the value stored.
Substitution stored_values(const Program& program, const Map& map) {
  const auto buffers = all_buffers(program);
  Substitution values;
  for (const Store& store : map.stores) {
    // Levels of a ring that are far enough apart share a slot.
    const auto places =
        std::span(store.indices).subspan(buffers.at(store.buffer).layout.ring ? 1 : 0);
    const auto moves_with = [&](const Range& range) {
      return std::ranges::any_of(places,
                                 [&](auto& i) { return split_offset(i).base == range.var; });
    };
    const auto loads = [](const Expr& index) { return index.node().reads_memory; };
    if (!store.accumulate && std::ranges::count(map.stores, store.buffer, &Store::buffer) == 1 &&
        std::ranges::all_of(map.ranges, moves_with) && std::ranges::none_of(store.indices, loads)) {
      values.emplace(load(store.buffer, store.indices), store.value);
    }
  }
  return values;
}

}  // namespace

Outcome<Program> fuse_maps(const Program& program, const Stmt& first) {
  const std::optional<Stmt> second = find_next(program, first);
  const auto* early = first.as<Map>();
  const auto* late = second ? second->as<Map>() : nullptr;
  if (early == nullptr || late == nullptr || !same_ranges(*early, *late)) {
    return refuse("only two neighbouring maps over the same ranges can be fused");
  }
  Substitution renamed;
  for (std::size_t axis = 0; axis < early->ranges.size(); ++axis) {
    renamed.emplace(late->ranges[axis].var, early->ranges[axis].var);
  }
  Map moved = *substitute(Body{*second}, renamed)[0].as<Map>();
  moved.ranges = early->ranges;

  const Substitution stored = stored_values(program, *early);
  std::vector<Access> reads = analysis::effects({first}).accesses;
  const std::vector writes(reads.end() - std::ssize(early->stores), reads.end());
  std::vector<Access> later = analysis::effects({moved}).accesses;
  std::erase_if(later, [&](const Access& access) {
    return !access.writes && stored.contains(load(access.buffer, access.indices));
  });
  const analysis::Dependences dependences(program, first);
  Expr apart = boolean(false);
  for (const Range& range : early->ranges) {
    apart = apart || unequal(range.var, dependences.second(range.var));
  }
  auto conflict = dependences.find(writes, later, boolean(true));
  if (!conflict) conflict = dependences.find(reads, later, apart);
  if (conflict) return refuse("the maps cannot be fused: {}", *conflict);

  Map fused = *early;
  const Stmt forwarded = substitute(Body{moved}, stored)[0];
  for (const Store& store : forwarded.as<Map>()->stores) fused.stores.push_back(store);
  return replace_pair(program, first, {fused});
}

}  // namespace outboard::transform
