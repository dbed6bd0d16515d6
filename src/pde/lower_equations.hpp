#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "analysis/ranges.hpp"
#include "pde/parameters.hpp"

namespace outboard::pde::detail {

/// Step t touches level `t + offset` of a field.
struct LevelUse {
  const Field* field;
  std::int64_t offset;
};

/// A box of a field that an equation writes.
struct Written {
  const Field* field;
  std::vector<analysis::Interval> box;
  bool moves_in_time;  ///< Then the first interval holds the offset from the step.
};

/// An operator as a program of the array stage, with what `apply` must know to run it safely.
struct LoweredOperator {
  ir::Program program;
  Parameters parameters;
  bool has_steps = false;
  bool runs_backward = false;
  std::vector<LevelUse> levels{};
  std::vector<Written> written{};
  std::vector<std::shared_ptr<const Field>> point_sets{};
};

/// The time loop holds the equations from the first that involves time to the last. It runs
/// backward if they write levels before the ones they read.
LoweredOperator lower(const std::vector<Eq>& equations, const Location& where);

}  // namespace outboard::pde::detail
