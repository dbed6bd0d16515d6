#include "pde/direction.hpp"

#include <optional>
#include <vector>

#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "pde/levels.hpp"
#include "support/error.hpp"

namespace outboard::pde::detail {
namespace {

/// 1 if the stores read only earlier levels of a field than they write, -1 if only later, else 0.
int direction(std::span<const ir::Store> stores, const ir::Symbol& time) {
  std::vector<ir::Expr> values;
  for (const ir::Store& store : stores) values.push_back(store.value);
  bool reads_earlier = false;
  bool reads_later = false;
  ir::for_each_node(values, [&](const ir::Expr& node) {
    const auto* read = node.as<ir::Load>();
    for (const ir::Store& store : stores) {
      if (read == nullptr || read->buffer != store.buffer) continue;
      const auto written = level_use(nullptr, 0, store.indices[0], time);
      const auto ahead = (read->indices[0] - store.indices[0]).as_integer();
      reads_earlier |= written && ahead && *ahead < 0;
      reads_later |= written && ahead && *ahead > 0;
    }
  });
  return static_cast<int>(reads_earlier) - static_cast<int>(reads_later);
}

}  // namespace

bool runs_backward(std::span<const ir::Store> stores, const ir::Symbol& time,
                   const Location& where) {
  bool forward = false;
  bool backward = false;
  for (const ir::Store& store : stores) {
    if (store.accumulate) continue;
    const int way = direction({&store, 1}, time);
    forward |= way > 0;
    backward |= way < 0;
  }
  if (forward && backward) {
    fail(Error::Kind::value, where,
         "Operator: some equations step forward in time and others backward.\n"
         "Put them in separate operators.");
  }
  return backward || (!forward && direction(stores, time) < 0);
}

}  // namespace outboard::pde::detail
