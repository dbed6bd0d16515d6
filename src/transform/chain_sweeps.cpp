#include "transform/chain_sweeps.hpp"

#include <algorithm>
#include <cstdlib>

#include "analysis/effects.hpp"
#include "analysis/sums.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

using analysis::Access;
using Sweep = Chain::Sweep;
using Offsets = std::vector<std::int64_t>;

constexpr std::int64_t most_components = 4;

/// How far the index may be from the row, but for a turn of the ring. None if that is not known.
Offsets offsets_of(const Expr& index, const Symbol& row, const Expr& ring) {
  if (const auto* parts = index.operands_of(OpCode::select)) {
    Offsets all = offsets_of((*parts)[1], row, ring);
    const Offsets more = offsets_of((*parts)[2], row, ring);
    if (all.empty() || more.empty()) return {};
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }
  Offsets nearest;
  for (const std::int64_t turns : {0, 1, -1}) {
    const analysis::Sum rest =
        plus(analysis::difference(index, row), turns, analysis::to_sum(ring));
    if (rest.terms.empty() && (nearest.empty() || std::abs(rest.constant) < std::abs(nearest[0])))
      nearest = {rest.constant};
  }
  return nearest;
}

/// How far apart around the ring two rows can be whose accesses meet.
std::optional<std::int64_t> reach_between(const Access& first, const Symbol& first_row,
                                          const Access& second, const Symbol& second_row,
                                          const Expr& ring) {
  for (std::size_t axis = 0; axis < std::min(first.indices.size(), second.indices.size()); ++axis) {
    std::optional<std::int64_t> reach;
    for (const std::int64_t a : offsets_of(first.indices[axis], first_row, ring)) {
      for (const std::int64_t b : offsets_of(second.indices[axis], second_row, ring))
        reach = std::max(reach.value_or(0), std::abs(a - b));
    }
    if (reach) return reach;
  }
  return {};
}

Outcome<std::int64_t> lag_after(const Program& program, const Chain& chain, const Sweep& sweep) {
  const auto buffers = all_buffers(program);
  const std::vector<Access> own = analysis::effects({sweep.nest}).accesses;
  std::int64_t lag = 0;
  for (const Sweep& earlier : chain.sweeps) {
    for (const Access& first : analysis::effects({earlier.nest}).accesses) {
      for (const Access& second : own) {
        if (first.buffer != second.buffer || !(first.writes || second.writes)) continue;
        const auto reach =
            reach_between(first, earlier.rows.var, second, sweep.rows.var, chain.rows);
        if (!reach || buffers.at(first.buffer).layout.ring)
          return refuse("{} and {} may be any number of rows apart", first.str(), second.str());
        lag = std::max(lag, earlier.lag + *reach);
      }
    }
  }
  return lag;
}

/// The sweep's work on the row at that place of the ring, if it has any.
Body one_row(const Sweep& sweep, const Expr& place) {
  const auto& [var, begin, end] = sweep.rows;
  const Body work = rewrite({sweep.nest}, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    return loop != nullptr && loop->range.var == sweep.rows.var ? loop->body : Body{stmt};
  });
  return {Let{var, place}, If{at_most(begin, var) && less(var, end), work}};
}

}  // namespace

std::int64_t Chain::lag() const {
  std::int64_t most = 0;
  for (const Sweep& sweep : sweeps) most = std::max(most, sweep.lag);
  return most;
}

Outcome<Chain> extend_chain(const Program& program, Chain chain, const For& nest) {
  const std::string& name = nest.range.var.name();
  const std::vector<For> box = parallel_box(nest);
  const auto rows = std::ranges::find_if(box, [](const For& loop) {
    const auto length = (loop.range.end - loop.range.begin).as_integer();
    return !length || *length > most_components;
  });
  if (rows == box.end() || !holds_any<For>(rows->body))
    return refuse("loop {} has no independent rows", name);
  if (const auto effects = analysis::effects({nest}); effects.ordered || effects.may_fail)
    return refuse("loop {} holds statements that must stay in order", name);

  if (chain.sweeps.empty()) chain.rows = rows->range.end;
  const analysis::Sum spare = analysis::difference(chain.rows, rows->range.end);
  if (rows->range.begin.as_integer().value_or(-1) < 0 || !spare.terms.empty() || spare.constant < 0)
    return refuse("the rows of loop {} may not be among the first loop's", name);

  Sweep sweep{nest, rows->range, 0};
  const Outcome<std::int64_t> lag = lag_after(program, chain, sweep);
  if (!lag) return lag.refusal();
  sweep.lag = *lag;
  chain.sweeps.push_back(sweep);
  return chain;
}

// In the first phase a sweep leaves out `lag` rows at each end of a block. In the second it takes
// the `2 * lag` rows around the block's start.
Stmt sweep_together(const Chain& chain, const Expr& blocks) {
  const Symbol phase("phase", Type::i64);
  const Symbol block("block", Type::i64);
  const Symbol start("start", Type::i64);
  const Symbol front("front", Type::i64);
  Body sweeps;
  for (const Sweep& sweep : chain.sweeps) {
    const Expr due_phase = select(less(front, start + 2 * sweep.lag), 1, 0);
    sweeps.emplace_back(
        If{equal(phase, due_phase), one_row(sweep, floor_mod(front - sweep.lag, chain.rows))});
  }
  const Expr stop =
      select(equal(phase, 0), floor_div((block + 1) * chain.rows, blocks), start + 2 * chain.lag());
  const Body task{Let{start, floor_div(block * chain.rows, blocks)},
                  For{{front, start, stop}, sweeps}};
  return For{{phase, 0, 2}, {For{{block, 0, blocks}, task, LoopKind::threaded}}};
}

}  // namespace outboard::transform
