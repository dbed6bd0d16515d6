#include "transform/unroll_and_jam.hpp"

#include <algorithm>

#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "transform/parallelize.hpp"
#include "transform/remainder.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

Body jam(const std::vector<Body>& copies);

bool run_alike(const Body& copies) {
  const For* first = copies[0].as<For>();
  return first != nullptr && std::ranges::all_of(copies, [&](const Stmt& copy) {
           const Range& range = copy.as<For>()->range;
           return range.begin == first->range.begin && range.end == first->range.end;
         });
}

Body jam_loops(const Body& copies) {
  For joined = *copies[0].as<For>();
  std::vector<Body> inner;
  for (const Stmt& copy : copies) {
    const For& loop = *copy.as<For>();
    inner.push_back(substitute(loop.body, {{loop.range.var, joined.range.var}}));
  }
  joined.body = jam(inner);
  return {joined};
}

Body jam_stores(const Body& copies) {
  Body values;
  Body stores;
  for (const Stmt& copy : copies) {
    Store store = *copy.as<Store>();
    const Symbol value("value", store.value.type());
    values.emplace_back(Let{value, store.value});
    store.value = value;
    stores.emplace_back(store);
  }
  append(values, stores);
  return values;
}

/// Independent iterations may be interleaved in any way that keeps the order within each.
Body jam(const std::vector<Body>& copies) {
  Body result;
  for (std::size_t position = 0; position < copies[0].size(); ++position) {
    Body same;
    for (const Body& copy : copies) same.push_back(copy[position]);
    if (same[0].as<Store>() != nullptr) {
      append(result, jam_stores(same));
    } else {
      append(result, run_alike(same) ? jam_loops(same) : same);
    }
  }
  return result;
}

}  // namespace

Outcome<Program> unroll_and_jam(const Program& program, const Symbol& loop, int factor) {
  if (program.stage == Stage::array) return refuse("maps must be lowered to loops first");
  const Outcome<Program> parallel = parallelize(program, loop);
  if (!parallel) return parallel;
  const For old = find_loop(*parallel, loop);
  const analysis::Effects effects = analysis::effects(old.body);
  if (factor < 2 || old.step != 1 || old.kind != LoopKind::parallel || effects.ordered ||
      effects.may_fail) {
    return refuse("loop {} must be unscheduled, and jammed at least twice", loop.name());
  }
  std::vector<Body> copies{old.body};
  for (int i = 1; i < factor; ++i) {
    copies.push_back(duplicate(substitute(old.body, {{loop, loop + i}})));
  }
  const Split split = split_off_remainder(old, factor);
  const For jammed{split.whole_groups, jam(copies), LoopKind::parallel, factor};
  return replace_loop(*parallel, loop, split.around(jammed));
}

}  // namespace outboard::transform
