#include "pde/stability/scheme.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ir/traverse.hpp"
#include "pde/stability/spectral_radius.hpp"
#include "support/error.hpp"

namespace outboard::pde::detail {
namespace {

constexpr std::size_t most_slots = 256;

/// Points drive the grid, and conditions in time interrupt it, without being part of a stencil.
std::vector<const Sweep*> grid_sweeps(const LoweredOperator& op) {
  std::vector<const Sweep*> sweeps;
  for (const Sweep& sweep : op.step) {
    const bool on_grid = op.parameters.field(sweep.store.buffer)->is_on_grid();
    if (on_grid && !sweep.store.accumulate && !sweep.is_empty()) sweeps.push_back(&sweep);
  }
  return sweeps;
}

/// For each field that is written, all that it is computed from, directly or not.
std::map<FieldPointer, std::set<FieldPointer>> sources_of(const LoweredOperator& op) {
  std::map<FieldPointer, std::set<FieldPointer>> sources;
  for (const Sweep* sweep : grid_sweeps(op)) {
    std::set<FieldPointer>& read = sources[op.parameters.field(sweep->store.buffer)];
    ir::for_each_node(sweep->store.value, [&](const ir::Expr& node) {
      if (const auto* load = node.as<ir::Load>()) read.insert(op.parameters.field(load->buffer));
    });
  }
  for (const auto& [through, beyond] : sources) {
    for (auto& [field, read] : sources) {
      if (field != through && read.contains(through)) read.insert(beyond.begin(), beyond.end());
    }
  }
  return sources;
}

}  // namespace

std::vector<Scheme> Scheme::all_in(const LoweredOperator& op, const Location& where) {
  auto sources = sources_of(op);
  std::vector<Scheme> schemes;
  std::set<FieldPointer> done;
  for (const Sweep* sweep : grid_sweeps(op)) {
    const FieldPointer field = op.parameters.field(sweep->store.buffer);
    if (done.contains(field) || !sources[field].contains(field)) continue;
    std::vector<FieldPointer> cycle;
    for (const FieldPointer& other : sources[field]) {
      if (sources[other].contains(field)) cycle.push_back(other);
    }
    done.insert(cycle.begin(), cycle.end());
    schemes.push_back(Scheme(cycle, op, where));
  }
  return schemes;
}

Scheme::Scheme(const std::vector<FieldPointer>& fields, const LoweredOperator& op,
               const Location& where) {
  for (const Sweep* sweep : grid_sweeps(op)) {
    if (std::ranges::count(fields, op.parameters.field(sweep->store.buffer)) == 0) continue;
    if (auto form = LinearForm::of(*sweep, fields, op, coefficients_, where)) {
      forms_.push_back(std::move(*form));
    }
  }
  for (const LinearForm& form : forms_) {
    std::vector<Tap> taps = form.taps();
    taps.push_back(form.target());
    for (const auto& [field, level, offset] : taps) {
      auto found = std::ranges::find(levels_, field, &Levels::field);
      if (found == levels_.end()) found = levels_.insert(found, {field, level, level});
      *found = {field, std::min(found->lowest, level), std::max(found->highest, level)};
    }
  }
  for (Levels& levels : levels_) {
    levels.first_slot = slots_;
    slots_ += static_cast<std::size_t>(levels.highest - levels.lowest + 1);
  }
  if (forms_.empty() || slots_ > most_slots) {
    fail(Error::Kind::value, where,
         "stable_dt: no stencil of at most {} levels advances {}.\n"
         "Its equation must read it at fixed distances in time and on the grid.",
         most_slots, fields[0]->title());
  }
  for (const auto& [field, lowest, highest, first] : levels_) {
    if (field->axes[0] != Axis::time) state_.emplace_back(first, first);
    for (std::size_t i = 0; std::cmp_less(i, highest - lowest); ++i) {
      state_.emplace_back(first + i, first + i + 1);
    }
  }
}

std::size_t Scheme::slot_of(const Tap& tap) const {
  const Levels& levels = *std::ranges::find(levels_, tap.field, &Levels::field);
  return levels.first_slot + static_cast<std::size_t>(tap.level - levels.lowest);
}

Scheme::Weights Scheme::weights(const Medium& medium, double dt) const {
  Weights weights(forms_.size());
  for (std::size_t i = 0; i < forms_.size(); ++i) {
    if (medium.applies[i]) weights[i] = forms_[i].weights(medium.coefficients, dt);
  }
  return weights;
}

double Scheme::amplification(const Weights& weights, const Wavenumber& k) const {
  // What each slot holds, as a combination of the state that the step began with.
  Matrix slots(slots_, std::vector<Complex>(state_.size()));
  for (std::size_t i = 0; i < state_.size(); ++i) slots[state_[i].first][i] = 1;
  for (std::size_t i = 0; i < forms_.size(); ++i) {
    if (weights[i].empty()) continue;
    std::vector<Complex> symbols(slots_);
    for (std::size_t j = 0; j < weights[i].size(); ++j) {
      const Tap& tap = forms_[i].taps()[j];
      double phase = 0;
      for (std::size_t a = 0; a < k.size(); ++a) phase += k[a] * static_cast<double>(tap.offset[a]);
      symbols[slot_of(tap)] += weights[i][j] * std::polar(1.0, phase);
    }
    std::vector<Complex> row(state_.size());
    for (std::size_t slot = 0; slot < slots_; ++slot) {
      for (std::size_t j = 0; j < row.size(); ++j) row[j] += symbols[slot] * slots[slot][j];
    }
    slots[slot_of(forms_[i].target())] = std::move(row);
  }
  Matrix step;
  for (const auto& [before, after] : state_) step.push_back(slots[after]);
  return spectral_radius(std::move(step));
}

}  // namespace outboard::pde::detail
