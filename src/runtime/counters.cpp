#include "runtime/counters.hpp"

#include "support/lock.hpp"

namespace outboard {
namespace {

Counters totals;

}  // namespace

void runtime::count(std::int64_t Counters::* total, std::int64_t amount) {
  const auto lock = lock_tables();
  totals.*total += amount;
}

Counters counters() {
  const auto lock = lock_tables();
  return totals;
}

}  // namespace outboard
