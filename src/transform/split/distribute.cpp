#include "transform/split/distribute.hpp"

#include <algorithm>
#include <utility>

#include "ir/symbols.hpp"
#include "support/error.hpp"
#include "transform/split/deep_halos.hpp"
#include "transform/split/exchange_sites.hpp"
#include "transform/split/localize.hpp"
#include "transform/split/messages.hpp"

namespace outboard::transform {

using namespace ir;
using namespace split;

namespace {

/// Whether it only takes a few values off the grid, as a receiver does.
bool records(const Frame& frame, const Stmt& stmt) {
  bool is_small = true;
  for_each_stmt({stmt}, [&](const Stmt& inner) {
    const auto* map = inner.as<Map>();
    is_small &= map != nullptr ? map->ranges.size() <= 1 : is_any<If, Check>(inner);
  });
  const SymbolSet written = buffers_written_in({stmt});
  return is_small && touches_the_grid(frame, {stmt}) && !written.empty() &&
         std::ranges::none_of(written, [&](const Symbol& buffer) { return frame.is_cut(buffer); });
}

/// The statements that record, and those off the grid that use what they do.
std::vector<bool> could_wait(const Frame& frame, const Body& step) {
  std::vector<bool> waits(step.size());
  SymbolSet recorded;
  for (bool grows = true; std::exchange(grows, false);) {
    for (std::size_t i = 0; i < step.size(); ++i) {
      const bool follows =
          !touches_the_grid(frame, {step[i]}) && intersects(symbols_in({step[i]}), recorded);
      if (waits[i] || !(follows || records(frame, step[i]))) continue;
      waits[i] = grows = true;
      recorded.merge(buffers_written_in({step[i]}));
    }
  }
  return waits;
}

class Distributor {
 public:
  Distributor(const Program& program, const Distribution& distribution)
      : program_(program), context_{Frame(program, distribution)} {}

  Piecework piecework() {
    for (const Stmt& stmt : program_.body) add(stmt);
    flush();
    Frame& frame = context_.frame;
    Program piece = program_;
    piece.body = body_;
    for (Buffer& buffer : piece.buffers) {
      for (const std::size_t axis : frame.axes()) {
        if (const auto place = frame.index_along(buffer.symbol, axis))
          buffer.shape[*place] = frame.stored(axis);
      }
    }
    std::ranges::copy(frame.scalars(), std::back_inserter(piece.scalars));
    std::ranges::copy(frame.assumptions(), std::back_inserter(piece.assumptions));
    return {piece, frame.values(), context_.plans, steps_per_exchange_, reach_};
  }

 private:
  void add(const Stmt& stmt) {
    context_.changing = declared_in({stmt});
    context_.changing.merge(buffers_written_in({stmt}));
    const auto* loop = stmt.as<For>();
    if (!touches_the_grid(context_.frame, {stmt})) {
      straight_.push_back({{stmt}});
    } else if (loop != nullptr && runs_over_steps(context_.frame, *loop)) {
      flush();
      add_loop(*loop);
    } else {
      Unit& unit = straight_.emplace_back(localize(context_, stmt, Part::owned));
      note_reach(unit);
      append(context_.before, unit.body);
      unit.body = std::exchange(context_.before, {});
    }
  }

  void flush() { append(body_, with_exchanges(context_, std::exchange(straight_, {}))); }

  void note_reach(const Unit& unit) {
    for_each_crossing(context_.frame, unit, [&](const Work& work, const Touch& read) {
      for (const std::size_t axis : context_.frame.axes()) {
        if (crosses(context_.frame.partition(), axis, work.over, read.reach))
          reach_[axis] =
              std::max({reach_[axis], -read.reach.begin[axis], read.reach.end[axis] - 1});
      }
    });
  }

  /// Gives nothing, and changes nothing, if the statements that are to wait cannot.
  std::optional<std::vector<Unit>> units_of(const For& loop, const std::vector<bool>& waits) {
    Context trial = context_;
    // All loops would have to share the one window.
    trial.frame.allows_window = steps_per_exchange_ == 0;
    const Part part = steps_per_exchange_ == 0 ? Part::window : Part::owned;
    std::vector<Unit> units;
    Body now;
    Body later;
    for (std::size_t i = 0; i < loop.body.size(); ++i) {
      units.push_back(localize(trial, loop.body[i], part, waits[i] ? &loop.range : nullptr));
      append(now, units.back().body);
      append(later, units.back().later);
    }
    SymbolSet made_now = buffers_written_in(now);
    for (const Symbol& share : declared_in(trial.before)) made_now.erase(share);
    for_each_stmt(now, [&](const Stmt& stmt) {
      if (const auto* let = stmt.as<Let>()) made_now.insert(let->var);
    });
    if (intersects(symbols_in(now), buffers_written_in(later)) ||
        intersects(symbols_in(later), made_now))
      return std::nullopt;
    if (!later.empty()) append(trial.after, duplicate({For{loop.range, later}}));
    context_ = std::move(trial);
    return units;
  }

  void add_loop(const For& loop) {
    auto units = units_of(loop, could_wait(context_.frame, loop.body));
    if (!units) units = units_of(loop, std::vector<bool>(loop.body.size()));
    for (const Unit& unit : units.value()) note_reach(unit);
    const auto banded = loop_with_deep_halos(context_, loop.range, *units);
    steps_per_exchange_ = std::max(steps_per_exchange_, banded ? banded->steps_per_exchange : 1);
    append(body_, std::exchange(context_.before, {}));
    append(body_, banded ? banded->body : loop_with_exchanges(context_, loop.range, *units));
    append(body_, std::exchange(context_.after, {}));
  }

  const Program& program_;
  Context context_;
  Body body_;
  std::vector<Unit> straight_;  ///< Since the last loop.
  int steps_per_exchange_ = 0;  ///< Until there has been a loop.
  Triple reach_{};
};

}  // namespace

Piecework distribute(const Program& program, const Distribution& distribution) {
  require(program.stage == Stage::array, "a program is distributed in the array stage");
  Piecework piecework = Distributor(program, distribution).piecework();
  piecework.steps_per_exchange = std::max(piecework.steps_per_exchange, 1);
  return piecework;
}

}  // namespace outboard::transform
