#include "pde/direction.hpp"

#include <optional>
#include <vector>

#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "support/error.hpp"

namespace outboard::pde::detail {
namespace {

/// 1 if the maps read only earlier levels of a field than they write, -1 if only later, else 0.
int direction(const ir::Body& maps, const ir::Symbol& time) {
  const auto level = [&](const std::vector<ir::Expr>& indices) {
    return (indices[0] - time).as_integer();
  };
  const analysis::Effects effects = analysis::effects(maps);
  bool reads_earlier = false;
  bool reads_later = false;
  for (const ir::Stmt& map : maps) {
    const ir::Store& store = map.as<ir::Map>()->stores[0];
    const auto written = level(store.indices);
    if (!written) continue;
    for (const analysis::Access& access : effects.accesses) {
      if (access.writes || access.buffer != store.buffer) continue;
      const auto read = level(access.indices);
      reads_earlier |= read && *read < *written;
      reads_later |= read && *read > *written;
    }
  }
  return static_cast<int>(reads_earlier) - static_cast<int>(reads_later);
}

}  // namespace

bool runs_backward(const ir::Body& maps, const ir::Symbol& time, const Location& where) {
  bool forward = false;
  bool backward = false;
  for (const ir::Stmt& map : maps) {
    const int way = direction({map}, time);
    forward |= way > 0;
    backward |= way < 0;
  }
  if (forward && backward) {
    fail(Error::Kind::value, where,
         "Operator: some equations step forward in time and others backward.\n"
         "Put them in separate operators.");
  }
  return backward || (!forward && direction(maps, time) < 0);
}

}  // namespace outboard::pde::detail
