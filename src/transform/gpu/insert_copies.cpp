#include "transform/gpu/insert_copies.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <utility>

#include "ir/build.hpp"
#include "ir/callbacks.hpp"
#include "ir/gpu_kernels.hpp"
#include "ir/renaming.hpp"
#include "ir/symbols.hpp"
#include "transform/gpu/buffer_uses.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

/// Where a buffer's present values are.
struct Validity {
  bool on_host = true;
  bool on_device = true;
  /// They may still be the argument's, so relying on a side obliges the runtime to bring them
  /// there.
  bool from_entry = false;

  bool& on(Side side) { return side == Side::host ? on_host : on_device; }
};
using State = std::unordered_map<Symbol, Validity>;

Validity only(Side side) { return {side == Side::host, side == Side::device}; }

/// All that some statements do with a buffer.
struct Summary {
  bool on_host = false;
  bool wholly_on_host = false;
  bool on_device = false;
  bool is_written = false;
};

class CopyPlacer {
 public:
  CopyPlacer(const Program& program, const std::vector<Routine>& offered,
             const std::vector<Symbol>& kept)
      : sides_(program, offered), checks_on_device_(kernels_may_fail(program.body)) {
    for (const auto& [symbol, summary] : summarize(program.body)) overall_.emplace(symbol, summary);
    for (const Buffer& buffer : program.buffers) parameters_.insert(buffer.symbol);
    for (const Symbol& symbol : kept)
      overall_[symbol].on_device |= !overall_[symbol].wholly_on_host;
    for (const auto& [symbol, summary] : overall_) {
      if (!summary.on_device || !(summary.on_host || parameters_.contains(symbol))) continue;
      twins_.emplace(symbol, symbol.twin());
      if (sides_.buffer(symbol).layout.resizable)
        lengths_.emplace(symbol, Symbol("length", Type::i64));
    }
  }

  Program place(Program program) {
    State state;
    for (const Buffer& buffer : program.buffers) {
      if (!twins_.contains(buffer.symbol)) continue;
      const bool is_dead = buffer.stale && !checks_on_device_ && !overall_[buffer.symbol].on_host;
      state[buffer.symbol].from_entry = !is_dead;
    }
    program.body = place(program.body, state);
    std::vector<Buffer> mirrors;
    for (Buffer& buffer : program.buffers) {
      const Symbol symbol = buffer.symbol;
      buffer.space = Space::host;
      buffer.stale = twins_.contains(symbol) && !needed_on_host_.contains(symbol);
      if (!twins_.contains(symbol)) continue;
      mirrors.push_back({twins_.at(symbol), buffer.shape, buffer.layout, Space::device, symbol,
                         !needed_on_device_.contains(symbol)});
    }
    program.buffers.insert(program.buffers.end(), mirrors.begin(), mirrors.end());
    program.stage = Stage::placed;
    return program;
  }

 private:
  /// In the order of the text.
  [[nodiscard]] std::vector<std::pair<Symbol, Summary>> summarize(const Body& body) const {
    std::vector<std::pair<Symbol, Summary>> summaries;
    std::unordered_map<Symbol, std::size_t> places;
    const std::function<void(const Stmt&)> visit = [&](const Stmt& stmt) {
      for (const BufferUse& use : buffer_uses(sides_, stmt)) {
        const auto [place, is_new] = places.emplace(use.buffer, summaries.size());
        if (is_new) summaries.emplace_back(use.buffer, Summary{});
        Summary& summary = summaries[place->second].second;
        (use.side == Side::host ? summary.on_host : summary.on_device) = true;
        summary.wholly_on_host |= use.side == Side::host && use.slices.empty();
        summary.is_written |= use.writes;
      }
      if (!sides_.is_control(stmt)) return;
      for (const Body* inner : bodies(stmt)) std::ranges::for_each(*inner, visit);
    };
    std::ranges::for_each(body, visit);
    return summaries;
  }

  Body place(const Body& body, State& state) {
    Body result;
    for (const Stmt& stmt : body) {
      if (const auto* alloc = stmt.as<Alloc>()) {
        allocate(alloc->buffer, state, result);
      } else if (sides_.is_control(stmt) && is_any<For, While>(stmt)) {
        repeat(stmt, state, result);
      } else {
        const Body after = prepare(stmt, state, result);
        append(result, sides_.is_control(stmt) ? Body{branch(stmt, state)} : leaf(stmt, state));
        append(result, after);
      }
    }
    return result;
  }

  void allocate(Buffer buffer, State& state, Body& result) {
    const Symbol symbol = buffer.symbol;
    const bool is_twinned = twins_.contains(symbol);
    buffer.space = overall_[symbol].on_device && !is_twinned ? Space::device : Space::host;
    result.emplace_back(Alloc{buffer});
    if (!is_twinned) return;
    result.emplace_back(Alloc{{twins_.at(symbol), buffer.shape, buffer.layout, Space::device}});
    state[symbol] = {};
    if (const auto length = lengths_.find(symbol); length != lengths_.end()) {
      append(result, {Alloc{{length->second, {}, {}, Space::host}},
                      Store{length->second, {}, buffer.shape[0]}});
    }
  }

  /// Relies on a side that is valid.
  void rely(const Symbol& buffer, Side side, const Validity& validity) {
    if (validity.from_entry)
      (side == Side::host ? needed_on_host_ : needed_on_device_).insert(buffer);
  }

  void make_valid(const Symbol& buffer, Side side, State& state, Body& result) {
    Validity& validity = state.at(buffer);
    if (std::exchange(validity.on(side), true)) return;
    rely(buffer, side == Side::host ? Side::device : Side::host, validity);
    validity.from_entry = false;
    Copy copy =
        side == Side::host ? Copy{buffer, twins_.at(buffer)} : Copy{twins_.at(buffer), buffer};
    if (const auto length = lengths_.find(buffer); length != lengths_.end()) {
      copy = {copy.target, copy.source, {0}, {0}, load(length->second, {})};
      if (side == Side::device) result.emplace_back(Resize{copy.target, copy.count});
    }
    result.emplace_back(copy);
  }

  [[nodiscard]] Stmt copy_slice(const Symbol& buffer, const std::vector<Expr>& at, Side to) const {
    const Symbol& twin = twins_.at(buffer);
    Expr is_inside = boolean(true);
    for (std::size_t axis = 0; axis < at.size(); ++axis)
      is_inside =
          is_inside && at_most(0, at[axis]) && less(at[axis], sides_.buffer(buffer).shape[axis]);
    const Copy copy = to == Side::host ? Copy{buffer, twin, at, at} : Copy{twin, buffer, at, at};
    if (is_inside == boolean(true)) return copy;
    return If{is_inside, {copy}};
  }

  /// Adds the copies that the statement needs, and returns those that must follow it.
  Body prepare(const Stmt& stmt, State& state, Body& result) {
    Body after;
    for (const BufferUse& use : buffer_uses(sides_, stmt)) {
      if (!twins_.contains(use.buffer)) continue;
      Validity& validity = state.at(use.buffer);
      // An argument that only kernels need whole is probably on the device already.
      const bool is_away = !validity.on_host || (validity.from_entry && loops_ == 0 &&
                                                 !overall_[use.buffer].wholly_on_host);
      const bool borrows = !use.slices.empty() && is_away && validity.on_device;
      const Side side = borrows ? Side::device : use.side;
      if (!use.overwrites || (checks_on_device_ && parameters_.contains(use.buffer))) {
        make_valid(use.buffer, side, state, result);
        rely(use.buffer, side, validity);
      }
      for (const auto& [at, is_written] : borrows ? use.slices : decltype(use.slices)()) {
        result.push_back(copy_slice(use.buffer, at, Side::host));
        if (is_written) after.push_back(copy_slice(use.buffer, at, Side::device));
      }
      if (use.writes) validity = only(side);
    }
    return after;
  }

  [[nodiscard]] Symbol on_device(const Symbol& buffer) const {
    return twins_.contains(buffer) ? twins_.at(buffer) : buffer;
  }

  Body leaf(const Stmt& stmt, State& state) {
    if (is_kernel(stmt)) return rename({stmt}, twins_);
    if (const auto* copy = stmt.as<Copy>()) {
      return {Copy{on_device(copy->target), on_device(copy->source), copy->target_at,
                   copy->source_at, copy->count}};
    }
    if (const auto* fill = stmt.as<Fill>())
      return {Fill{on_device(fill->buffer), fill->value, fill->at}};
    if (stmt.as<Exchange>() != nullptr && !is_callback(stmt)) {
      Exchange exchange = *stmt.as<Exchange>();
      for (Exchange::Slice& slice : exchange.slices) slice.buffer = on_device(slice.buffer);
      return {exchange};
    }
    if (sides_.is_device_work(stmt)) {
      Call call = *stmt.as<Call>();
      for (Symbol& buffer : call.buffers) buffer = on_device(buffer);
      return {call};
    }
    if (stmt.as<Result>() != nullptr) {
      Result given = *stmt.as<Result>();
      for (Symbol& buffer : given.buffers) {
        if (twins_.contains(buffer) && state.at(buffer).on_device) buffer = twins_.at(buffer);
      }
      return {given};
    }
    Body result = rewrite({stmt}, [&](const Stmt& inner) { return on_host(inner); });
    if (const auto* resize = stmt.as<Resize>();
        resize != nullptr && twins_.contains(resize->buffer)) {
      result.emplace_back(Resize{twins_.at(resize->buffer), load(lengths_.at(resize->buffer), {})});
      state.at(resize->buffer) = {};
    }
    return result;
  }

  [[nodiscard]] Body on_host(const Stmt& stmt) const {
    if (stmt.as<Alloc>() != nullptr) {
      Alloc alloc = *stmt.as<Alloc>();
      alloc.buffer.space = Space::host;
      return {alloc};
    }
    const auto* resize = stmt.as<Resize>();
    if (resize == nullptr || !lengths_.contains(resize->buffer)) return {stmt};
    const Symbol& length = lengths_.at(resize->buffer);
    return {Store{length, {}, resize->count}, Resize{resize->buffer, load(length, {})}};
  }

  /// The buffers with two places that the statement uses or resizes, and that were declared before.
  [[nodiscard]] std::vector<Symbol> followed(const Stmt& stmt, const State& state) const {
    std::vector<Symbol> buffers;
    SymbolSet seen = declared_in({stmt});
    for_each_stmt({stmt}, [&](const Stmt& inner) {
      for (const Symbol& symbol : symbols_used_by(inner)) {
        if (state.contains(symbol) && seen.insert(symbol).second) buffers.push_back(symbol);
      }
    });
    return buffers;
  }

  Stmt branch(const Stmt& stmt, State& state) {
    const auto* test = stmt.as<If>();
    if (test == nullptr) return map_bodies(stmt, [&](const Body& in) { return place(in, state); });
    const State before = state;
    State other = state;
    Body then = place(test->then, state);
    Body otherwise = place(test->otherwise, other);
    for (const Symbol& buffer : followed(stmt, before)) {
      Validity& mine = state.at(buffer);
      const Validity& theirs = other.at(buffer);
      if (!(mine.on_host && theirs.on_host) && !(mine.on_device && theirs.on_device)) {
        // The branch that moved the values is the rarer, as far as anyone knows.
        const Side side = before.at(buffer).on_device ? Side::device : Side::host;
        make_valid(buffer, side, state, then);
        make_valid(buffer, side, other, otherwise);
      }
      mine = {mine.on_host && theirs.on_host, mine.on_device && theirs.on_device,
              mine.from_entry || theirs.from_entry};
    }
    return If{test->condition, then, otherwise};
  }

  /// Where each buffer is to be whenever an iteration starts.
  State invariant_of(const Stmt& loop, const State& entry) {
    State wanted = entry;
    std::vector<Symbol> contested;
    std::unordered_map<Symbol, Summary> summaries;
    for (const auto& [buffer, summary] : summarize({loop})) summaries.emplace(buffer, summary);
    for (const Symbol& buffer : followed(loop, entry)) {
      const Summary& summary = summaries[buffer];
      Validity& validity = wanted.at(buffer);
      if (!summary.is_written) {
        validity.on_host |= summary.wholly_on_host;
        validity.on_device |= summary.on_device;
        continue;
      }
      const bool stays_on_host = !summary.on_device && (summary.wholly_on_host || validity.on_host);
      validity.on_host = stays_on_host;
      validity.on_device = !stays_on_host;
      if (summary.on_device && summary.wholly_on_host) contested.push_back(buffer);
    }
    if (contested.empty()) return wanted;
    // What an iteration leaves behind costs nothing to keep.
    State left = wanted;
    for (auto& [buffer, validity] : left) validity.from_entry = false;
    place(*bodies(loop)[0], left);
    for (const Symbol& buffer : contested) {
      if (!left.at(buffer).on_device && !entry.at(buffer).on_host) continue;
      wanted.at(buffer).on_host = left.at(buffer).on_host;
      wanted.at(buffer).on_device = left.at(buffer).on_device;
    }
    return wanted;
  }

  void repeat(const Stmt& loop, State& state, Body& result) {
    if (loop.as<For>() != nullptr) prepare(loop, state, result);
    ++loops_;
    const std::vector<Symbol> buffers = followed(loop, state);
    State invariant = invariant_of(loop, state);
    const auto restore = [&](State& from, Body& into) {
      for (const Symbol& buffer : buffers) {
        for (const Side side : {Side::host, Side::device}) {
          if (invariant.at(buffer).on(side)) make_valid(buffer, side, from, into);
        }
        from.at(buffer).on_host = invariant.at(buffer).on_host;
        from.at(buffer).on_device = invariant.at(buffer).on_device;
      }
      if (loop.as<While>() != nullptr) prepare(loop, from, into);
    };
    restore(state, result);
    const Stmt placed = map_bodies(loop, [&](const Body& body) {
      State inside = state;
      Body steps = place(body, inside);
      restore(inside, steps);
      return steps;
    });
    const auto* counted = placed.as<For>();
    result.push_back(counted != nullptr
                         ? For{counted->range, counted->body, LoopKind::serial, counted->step}
                         : placed);
    --loops_;
  }

  Sides sides_;
  bool checks_on_device_;  ///< Then a kernel or a fill may never run, though the host goes on.
  std::unordered_map<Symbol, Summary> overall_;
  SymbolSet parameters_;
  Renaming twins_;    ///< The places on the device of buffers that have two.
  Renaming lengths_;  ///< Variables, for those of them that are resizable.
  SymbolSet needed_on_host_;
  SymbolSet needed_on_device_;
  int loops_ = 0;
};

}  // namespace

Program insert_copies(Program program, const std::vector<Routine>& offered,
                      const std::vector<Symbol>& kept) {
  CopyPlacer placer(program, offered, kept);
  return placer.place(std::move(program));
}

}  // namespace outboard::transform
