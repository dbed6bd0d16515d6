#include "autotune/ladders.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "support/clock.hpp"

namespace outboard::tuning {
namespace {

constexpr double long_run = 0.05;
constexpr double rung_seconds = 0.4;
constexpr double shortest = 1e-9;

double seconds_of(const Run& run) {
  const double start = seconds_now();
  run();
  return std::max(seconds_now() - start, shortest);
}

/// How far one ladder has got.
struct Climb {
  Ladder* ladder;
  Rung next = ladder->rung(0);
  bool has_ended = false;
  double spent = 0;          ///< Without compiling, which says nothing of its next rungs.
  double expected_cost = 0;  ///< Of the next rung, with its preparation and repeats.
  double expected_run = 0;

  [[nodiscard]] bool is_needed() const { return std::ssize(ladder->curve) < ladder->needed_rungs; }

  /// The lowest goes next. Starting a ladder is likely to cost the usual `warming`, so where
  /// compiling is slow, a few get far enough to be of use.
  [[nodiscard]] double turn(double warming) const {
    if (has_ended) return std::numeric_limits<double>::infinity();
    if (is_needed()) return 0;
    return (ladder->curve.empty() ? warming / 2 : spent + expected_cost) / ladder->weight;
  }

  void step() {
    const double start = seconds_now();
    const Timing timing = time_of(next.prepare(), expected_run);
    const double warming = timing.first - timing.best;
    const double cost = seconds_now() - start - std::max(warming - 10 * timing.best, 0.0);
    const double each = std::max(timing.best - ladder->overhead, timing.best / 20) / next.passes;
    ladder->curve.push_back({next.size, each});
    ladder->warming_seconds = std::max(ladder->warming_seconds, warming);
    const Rung last = std::exchange(next, ladder->rung(static_cast<int>(ladder->curve.size())));
    const double growth = next.size * next.passes / (last.size * last.passes);
    spent += cost;
    expected_cost = cost * growth;
    expected_run = timing.best * growth;
    has_ended = timing.best >= rung_seconds && !is_needed();
  }
};

}  // namespace

Timing time_of(const Run& run, double expected) {
  constexpr double enough_in_all = 2e-3;
  constexpr int most_repeats = 10;
  const double first = seconds_of(run);
  if (first > long_run && first < 1.1 * expected) return {first, first};
  double best = first;
  double total = 0;
  for (int repeats = 1; repeats <= most_repeats; ++repeats) {
    const double seconds = seconds_of(run);
    const bool is_settled = std::abs(seconds - best) < 1e-6 * best;
    best = std::min(best, seconds);
    total += seconds;
    if (is_settled || best > long_run || (repeats > 1 && total > enough_in_all)) break;
  }
  return {best, first};
}

void climb(std::span<Ladder> ladders, std::int64_t room, const Allowance& allowance,
           const std::function<void(const Error&)>& on_error) {
  std::vector<Climb> climbs;
  climbs.reserve(ladders.size());
  for (Ladder& ladder : ladders) climbs.push_back({&ladder});
  while (true) {
    double worst_warming = 0;
    double all_warming = 0;
    double started = 0;
    for (const Ladder& ladder : ladders) {
      worst_warming = std::max(worst_warming, ladder.warming_seconds);
      all_warming += ladder.warming_seconds;
      started += ladder.curve.empty() ? 0 : 1;
    }
    const auto turn = [&](const Climb& one) {
      return one.turn(all_warming / std::max(started, 1.0));
    };
    Climb& next = *std::ranges::min_element(climbs, {}, turn);
    if (next.has_ended) return;
    const bool has_time = seconds_now() + next.expected_cost + worst_warming < allowance.deadline;
    if (next.next.bytes > std::min(room, allowance.most_bytes) || !(has_time || next.is_needed())) {
      next.has_ended = true;
      continue;
    }
    allowance.tell(next.ladder->name);
    try {
      next.step();
    } catch (const Error& error) {
      next.has_ended = true;
      if (error.kind() != Error::Kind::memory) on_error(error);
    }
  }
}

}  // namespace outboard::tuning
