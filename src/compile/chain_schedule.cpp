#include "compile/chain_schedule.hpp"

#include <algorithm>

#include "analysis/effects.hpp"
#include "analysis/scope.hpp"
#include "compile/attempt.hpp"
#include "compile/boxes.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/symbols.hpp"
#include "transform/chain_sweeps.hpp"
#include "transform/parallelize.hpp"

namespace outboard::compile {

using namespace ir;
using namespace transform;

namespace {

using analysis::Scope;

/// Fewer would not repay compiling them twice.
constexpr std::size_t least_sweeps = 6;

/// A loop, with what must run before and after it.
struct WithTotals {
  Body before;
  For loop;
  Body after;
};

/// Has each row of a loop store what it adds to a total, for a second loop to add up in order.
std::optional<WithTotals> with_totals_by_row(const Scope& scope, const For& loop) {
  const auto& [var, begin, end] = loop.range;
  if (begin != Expr(0) || end.node().reads_memory || loop.step != 1) return {};
  WithTotals staged{{}, loop, {}};
  const SymbolSet own = declared_in(loop.body);
  SymbolSet totals;
  For adding{{var.twin(), begin, end}, {}};
  for (Stmt& stmt : staged.loop.body) {
    if (stmt.as<Store>() == nullptr) continue;
    Store total = *stmt.as<Store>();
    if (!total.accumulate || !total.indices.empty() || own.contains(total.buffer)) continue;
    const Symbol terms("terms", total.buffer.type());
    staged.before.emplace_back(Alloc{{terms, {end}}});
    stmt = Store{terms, {var}, total.value};
    total.value = load(terms, {adding.range.var});
    adding.body.emplace_back(total);
    totals.insert(total.buffer);
  }
  const auto is_total = [&](const Symbol& symbol) { return totals.contains(symbol); };
  if (totals.empty() || std::ranges::any_of(symbols_in(staged.loop.body), is_total)) return {};
  Body alone = staged.before;
  alone.emplace_back(staged.loop);
  if (!accepted(parallelize(scope.isolate(alone), var))) return {};
  staged.loop.kind = LoopKind::parallel;
  staged.after = {adding};
  return staged;
}

/// About what the sweeps write in one row.
Expr bytes_of_a_row(const Chain& chain) {
  Expr bytes = 0;
  for (const Chain::Sweep& sweep : chain.sweeps) {
    Box box = parallel_box(sweep.nest);
    std::erase_if(box, [&](const For& loop) { return loop.range.var == sweep.rows.var; });
    std::int64_t each = 0;
    for (const analysis::Access& access : analysis::effects({sweep.nest}).accesses)
      each += access.writes ? info(access.buffer.type()).bytes : 0;
    bytes = bytes + points_in(box) * each;
  }
  return bytes;
}

/// The sweeps at the start of some statements, and the numbers that are computed between them.
class Run {
 public:
  Run(Scope scope, std::span<const Stmt> statements) {
    Body waiting;
    for (const Stmt& stmt : statements) {
      if (is_any<Let, Alloc, Store>(stmt) && !apart_.empty() && commute(apart_, {stmt})) {
        scope.pass(stmt);
        waiting.push_back(stmt);
        continue;
      }
      if (stmt.as<For>() == nullptr || !after_.empty() || !add(scope, *stmt.as<For>())) return;
      append(between_, std::exchange(waiting, {}));
    }
  }

  [[nodiscard]] bool is_long() const { return apart_.size() >= least_sweeps && chain_.lag() > 0; }
  /// How many of the statements it stands for.
  [[nodiscard]] std::size_t size() const { return between_.size() + apart_.size(); }

  [[nodiscard]] Body scheduled(const Machine& machine) const {
    constexpr std::int64_t least_row_bytes = 8 << 10;
    const Expr row = bytes_of_a_row(chain_);
    const Expr most_blocks = floor_div(chain_.rows, 4 * chain_.lag());
    const Expr pays = at_most(machine.cores, most_blocks) && at_most(least_row_bytes, row) &&
                      at_most(row * chain_.lag(), 4 * machine.l2_bytes) &&
                      less(machine.cores * machine.l2_bytes, row * chain_.rows);
    Body together = before_;
    together.push_back(sweep_together(chain_, min(most_blocks, 2 * machine.cores)));
    append(together, after_);
    Body result = between_;
    result.emplace_back(If{pays, together, duplicate(apart_)});
    return result;
  }

 private:
  bool add(const Scope& scope, const For& loop) {
    if (is_innermost(loop)) return false;
    std::optional<WithTotals> staged = WithTotals{{}, loop, {}};
    if (loop.kind == LoopKind::serial)
      staged = apart_.empty() ? std::nullopt : with_totals_by_row(scope, loop);
    if (!staged) return false;
    const auto longer = extend_chain(scope.isolate({loop}), chain_, staged->loop);
    if (!accepted(longer)) return false;
    chain_ = *longer;
    apart_.emplace_back(loop);
    before_ = staged->before;
    after_ = staged->after;
    return true;
  }

  Chain chain_;
  Body between_;
  Body apart_;
  Body before_;
  Body after_;
};

Body with_chains(const Body& body, Scope& scope, const Machine& machine, bool is_repeated) {
  std::size_t next = 0;
  std::size_t covered = 0;
  return scope.each(body, [&](const Stmt& stmt) -> Body {
    const std::size_t place = next++;
    if (place < covered) return {};
    if (stmt.as<For>() == nullptr) {
      return {scope.inside(stmt, [&](const Body& inner) {
        return with_chains(inner, scope, machine, is_repeated || is_any<While>(stmt));
      })};
    }
    const auto rest = std::span(body).subspan(place);
    if (!is_repeated || rest.size() < least_sweeps || is_innermost(*stmt.as<For>())) return {stmt};
    const Run run(scope, rest);
    if (!run.is_long()) return {stmt};
    covered = place + run.size();
    return run.scheduled(machine);
  });
}

}  // namespace

Program schedule_chains(Program program, const Machine& machine) {
  Scope scope(program);
  program.body = with_chains(program.body, scope, machine, false);
  return program;
}

}  // namespace outboard::compile
