#include "ir/races.hpp"

#include <algorithm>
#include <limits>

namespace outboard::ir {

void RaceDetector::begin_iteration(std::int64_t iteration) {
  if (iteration_) signal(std::numeric_limits<std::int64_t>::max());
  iteration_ = iteration;
  clock_ = {{iteration, 0}};
}

void RaceDetector::signal(std::int64_t stage) {
  ++clock_[*iteration_];
  signals_[*iteration_].push_back({stage, clock_});
}

bool RaceDetector::await(std::int64_t iteration, std::int64_t stage) {
  if (iteration >= *iteration_ || !signals_.contains(iteration)) return false;
  if (stage <= 0) return true;
  const auto reached = std::ranges::find_if(
      signals_[iteration], [&](const Signalled& signalled) { return signalled.stage >= stage; });
  for (const auto& [other, count] : reached->clock) clock_[other] = std::max(clock_[other], count);
  return true;
}

bool RaceDetector::happened(const Moment& moment) const {
  if (moment.iteration == *iteration_) return true;
  const auto known = clock_.find(moment.iteration);
  return known != clock_.end() && known->second > moment.signals_before;
}

std::optional<std::int64_t> RaceDetector::access(const void* address, bool writes) {
  History& history = histories_[address];
  if (history.write && !happened(*history.write)) return history.write->iteration;
  const Moment now{*iteration_, clock_[*iteration_]};
  if (writes) {
    for (const Moment& read : history.reads) {
      if (!happened(read)) return read.iteration;
    }
    history = {now, {}};
  } else if (!history.reads.empty() && history.reads.back().iteration == now.iteration) {
    history.reads.back() = now;
  } else {
    history.reads.push_back(now);
  }
  return std::nullopt;
}

}  // namespace outboard::ir
