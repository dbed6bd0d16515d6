#include "analysis/shifts.hpp"

#include <algorithm>
#include <utility>

#include "ir/build.hpp"

namespace outboard::analysis {

using namespace ir;

namespace {

/// The first number of a pattern's key. An operator's is its code.
enum Kind : std::int8_t { variable = -1, fixed = -2, element = -3 };

}  // namespace

const Shifts::Placement& Shifts::operator()(const Expr& expr) {
  if (const auto found = placements_.find(expr); found != placements_.end()) return found->second;
  return placements_.emplace(expr, place(expr)).first->second;
}

std::int64_t Shifts::pattern_of(std::vector<std::int64_t> key) {
  return patterns_.emplace(std::move(key), std::ssize(patterns_)).first->second;
}

Shifts::Placement Shifts::place(const Expr& expr) {
  Offsets offsets(ranges_.size());
  const auto [base, offset] = split_offset(expr);
  for (std::size_t axis = 0; axis < ranges_.size(); ++axis) {
    if (base != ranges_[axis].var) continue;
    offsets[axis] = offset;
    return {pattern_of({variable, static_cast<std::int64_t>(axis)}), offsets};
  }

  std::vector<std::int64_t> key;
  bool plain = expr.type() != Type::i64 && expr.as<Reduce>() == nullptr;
  for (const Expr& child : children(expr)) {
    const Placement& part = (*this)(child);
    plain &= part.pattern.has_value();
    key.push_back(part.pattern.value_or(0));
    for (std::size_t axis = 0; axis < offsets.size(); ++axis) {
      if (!part.offsets[axis]) continue;
      if (!offsets[axis]) offsets[axis] = part.offsets[axis];
      key.push_back(*part.offsets[axis] - *offsets[axis]);
    }
  }
  const auto number = [&](const Expr& e) {
    return fixed_.emplace(e, std::ssize(fixed_)).first->second;
  };
  if (std::ranges::none_of(offsets, &Offsets::value_type::has_value)) {
    return {pattern_of({fixed, number(expr)}), offsets};
  }
  if (!plain) return {std::nullopt, offsets};
  if (const auto* read = expr.as<Load>()) {
    key.insert(key.begin(), {element, number(load(read->buffer, {}))});
  } else {
    key.insert(key.begin(), {static_cast<std::int64_t>(expr.as<Op>()->code),
                             static_cast<std::int64_t>(expr.type())});
  }
  return {pattern_of(std::move(key)), offsets};
}

}  // namespace outboard::analysis
