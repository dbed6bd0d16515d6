#include "runtime/library/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <exception>
#include <vector>

#include "device/cpu/host.hpp"

namespace outboard::library {

int threads_for(double work) {
  const double least_for_a_thread = 3e5;  // About ten microseconds.
  if (work < 2 * least_for_a_thread || omp_in_parallel() != 0) return 1;
  return static_cast<int>(std::min<double>(cpu::thread_count(), work / least_for_a_thread));
}

void share(std::int64_t count, int threads, const Part& part) {
  const std::int64_t parts = std::min<std::int64_t>(count, threads);
  if (parts <= 1) return part(0, count);
  std::vector<std::exception_ptr> failures(parts);
  // The whole team meets, since OpenMP would end the threads that a smaller one leaves out.
#pragma omp parallel for num_threads(cpu::thread_count()) schedule(static, 1)
  for (std::int64_t i = 0; i < parts; ++i) {
    try {
      part(count * i / parts, count * (i + 1) / parts);
    } catch (...) {
      failures[i] = std::current_exception();
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace outboard::library
