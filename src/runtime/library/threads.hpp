#pragma once

#include <cstdint>
#include <functional>

namespace outboard::library {

/// How many of the kernels' threads this much work repays, in multiply-adds of a matrix product.
/// It is 1 inside a parallel region.
int threads_for(double work);

/// A scalar operation, in the same unit.
inline constexpr double scalar_work = 16;

using Part = std::function<void(std::int64_t begin, std::int64_t end)>;

/// Cuts the numbers below `count` into a run for each thread, and passes on an exception.
void share(std::int64_t count, int threads, const Part& part);

/// `share`, for items of equal work. Too few to go round run in turn, so that each can be shared.
template <class Run>
void share_items(std::int64_t count, double work_of_each, const Run& run) {
  const int threads = count > 1 ? threads_for(static_cast<double>(count) * work_of_each) : 1;
  if (threads == 1 || (count % threads != 0 && count < 4 * std::int64_t{threads} &&
                       threads_for(work_of_each) == threads)) {
    return run(0, count);
  }
  share(count, threads, std::cref(run));
}

}  // namespace outboard::library
