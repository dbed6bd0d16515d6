#include "transform/gpu/place_waits.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "analysis/dependences.hpp"
#include "analysis/scope.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"
#include "transform/gpu/assign_queues.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using analysis::Access;

const Async* async_in(const Stmt& stmt) { return unguarded(stmt).as<Async>(); }

bool reaches_the_host(const Stmt& outer) {
  bool found = false;
  for_each_stmt({outer}, [&](const Stmt& stmt) {
    const auto* call = stmt.as<Call>();
    found |= is_any<Result>(stmt) || (call != nullptr && info(call->routine).uses_host);
  });
  return found;
}

struct GuardedWait {
  int queue;
  Expr when = boolean(true);
  friend bool operator==(const GuardedWait&, const GuardedWait&) = default;
};

void add(std::vector<GuardedWait>& waits, const GuardedWait& wait) {
  if (std::ranges::count(waits, wait) == 0) waits.push_back(wait);
}

void append(Body& body, const std::vector<GuardedWait>& waits) {
  for (const auto& [queue, when] : waits) {
    body.push_back(when == boolean(true) ? Stmt(Wait{queue}) : Stmt(If{when, {Wait{queue}}}));
  }
}

/// The waits for the asyncs of one body, which is that of `region`: a block, or a loop.
class Waits {
 public:
  Waits(const analysis::Scope& scope, const Stmt& region)
      : body_(*bodies(region)[0]),
        loop_(region.as<For>()),
        locals_(declared_in(body_)),
        dependences_(scope.isolate({region}), region),
        before_(body_.size() + 1) {
    Body lets;
    for (const Stmt& stmt : body_) {
      lets.push_back(stmt);
      accesses_.push_back(analysis::effects(lets).accesses);
      if (!is_any<Let>(stmt) || !accesses_.back().empty()) lets.pop_back();
    }
    for (std::size_t i = 0; i < body_.size(); ++i) {
      if (async_in(body_[i]) != nullptr) place(i);
    }
  }

  [[nodiscard]] Body body() const {
    Body result;
    for (std::size_t i = 0; i <= body_.size(); ++i) {
      append(result, before_[i]);
      if (i < body_.size()) result.push_back(body_[i]);
    }
    return result;
  }

  std::vector<GuardedWait> after_loop;

 private:
  void place(std::size_t async) {
    const int queue = async_in(body_[async])->queue;
    std::size_t next = async + 1;
    while (next < body_.size() && !conflicts(async, next, 0, 0)) ++next;
    if (next < body_.size() || !lasts_to_next_turn(async, queue)) add(before_[next], {queue});
  }

  /// Whether a statement may conflict with an async that began from `least` to `most` steps
  /// earlier.
  [[nodiscard]] bool conflicts(std::size_t async, std::size_t other, std::int64_t least,
                               std::int64_t most) const {
    if (least > most) return false;
    const Expr step = loop_ != nullptr ? Expr(loop_->range.var) : 0;
    const Expr later = dependences_.second(step) - step;
    return reaches_the_host(body_[other]) ||
           dependences_.find(accesses_[async], accesses_[other],
                             at_most(least, later) && at_most(later, most));
  }

  /// Tries to wait just before the async begins again. That is before its neighbours too, or it
  /// would wait for them as soon as they had begun.
  bool lasts_to_next_turn(std::size_t async, int queue) {
    const auto is_local = [&](const Access& access) { return locals_.contains(access.buffer); };
    if (loop_ == nullptr || std::ranges::any_of(accesses_[async], is_local)) return false;
    std::size_t turn = async;
    while (turn > 0 && async_in(body_[turn - 1]) != nullptr) --turn;
    const auto succeeds = [&](const Expr& when, std::int64_t period) {
      for (std::size_t other = 0; other < body_.size(); ++other) {
        if (conflicts(async, other, 1, other < turn ? period : period - 1)) return false;
      }
      add(before_[turn], {queue, when});
      add(after_loop, {queue});
      return true;
    };
    const auto* guard = body_[async].as<If>();
    const auto period = guard != nullptr ? period_of(guard->condition) : std::nullopt;
    return (period && succeeds(guard->condition, *period)) || succeeds(boolean(true), 1);
  }

  /// A number of steps after which a condition that holds will hold again.
  [[nodiscard]] std::optional<std::int64_t> period_of(const Expr& condition) const {
    if (condition.node().reads_memory || mentions(condition, locals_)) return std::nullopt;
    const Expr step = loop_->range.var;
    std::optional<std::int64_t> period;
    for_each_node(condition, [&](const Expr& node) {
      const auto* in = node.operands_of(OpCode::floor_mod);
      if (in == nullptr) in = node.operands_of(OpCode::floor_div);
      const std::int64_t divisor = in != nullptr ? in->back().as_integer().value_or(0) : 0;
      if (period || divisor < 2) return;
      if (!analysis::satisfy({{condition, !substitute(condition, {{step, step + divisor}})}}))
        period = divisor;
    });
    return period;
  }

  const Body& body_;
  const For* loop_;
  SymbolSet locals_;
  analysis::Dependences dependences_;
  std::vector<std::vector<Access>> accesses_;
  std::vector<std::vector<GuardedWait>> before_;
};

bool starts_any(const Body& body) { return std::ranges::any_of(body, async_in); }

class WaitPlacer {
 public:
  explicit WaitPlacer(const Program& program) : scope_(program) {}

  Body whole(const Body& body) {
    const Body inner = within(body);
    return starts_any(inner) ? Waits(scope_, Block{inner}).body() : inner;
  }

 private:
  /// Deals with the asyncs that lie deeper than the statements themselves.
  Body within(const Body& body) {
    return scope_.each(body, [&](const Stmt& stmt) -> Body {
      if (async_in(stmt) != nullptr || !holds_any<Async>({stmt})) return {stmt};
      const auto* loop = stmt.as<For>();
      if (loop == nullptr || loop->step != 1 || !starts_any(loop->body))
        return {scope_.inside(stmt, [&](const Body& inner) { return whole(inner); })};
      const Stmt region = scope_.inside(stmt, [&](const Body& inner) { return within(inner); });
      const Waits waits(scope_, region);
      Body result{map_bodies(region, [&](const Body&) { return waits.body(); })};
      append(result, waits.after_loop);
      return result;
    });
  }

  analysis::Scope scope_;
};

}  // namespace

Program place_waits(Program program) {
  program.body = WaitPlacer(program).whole(program.body);
  return program;
}

}  // namespace outboard::transform
