#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "outboard/pde/expr.hpp"

namespace outboard::pde::detail {

/// What a field can be indexed by. `component` is the axis of a point's coordinates.
struct Axis {
  enum class Kind : std::uint8_t { time, x, y, z, point, component, user, conditional };
  using enum Kind;

  Axis(Kind which, std::shared_ptr<const struct AxisData> made = {})
      : kind(which), data(std::move(made)) {}
  friend bool operator==(const Axis&, const Axis&) = default;

  Kind kind;
  std::shared_ptr<const AxisData> data;  ///< Of a user's or a conditional axis.
};

struct AxisData {
  std::string name;
  std::optional<std::int64_t> size{};
  // The rest is for a conditional axis.
  std::optional<Axis> parent{};
  std::int64_t factor = 1;
  std::vector<Expr> conditions{};  ///< All must hold.
  Expr start = 0;                  ///< The parent's index that the numbering counts from.
};

inline bool is_spatial(const Axis& axis) { return axis.kind >= Axis::x && axis.kind <= Axis::z; }
inline Axis spatial_axis(std::size_t number) { return static_cast<Axis::Kind>(number + 1); }
inline std::size_t spatial_number(const Axis& axis) {
  return static_cast<std::size_t>(axis.kind) - 1;
}
/// The axis itself, or the one that a conditional axis selects from in the end.
inline const Axis& root_of(const Axis& axis) {
  return axis.kind == Axis::conditional ? root_of(*axis.data->parent) : axis;
}
inline bool is_temporal(const Axis& axis) { return root_of(axis) == Axis::time; }
std::string name_of(const Axis& axis);

inline bool contains(const std::vector<Axis>& axes, const Axis& axis) {
  return std::ranges::find(axes, axis) != axes.end();
}

/// A value for some of the axes.
template <class Value>
class PerAxis {
 public:
  [[nodiscard]] std::optional<Value> operator[](const Axis& axis) const {
    const auto found = std::ranges::find(entries_, axis, &Entry::first);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }
  void set(const Axis& axis, Value value) {
    const auto found = std::ranges::find(entries_, axis, &Entry::first);
    if (found == entries_.end()) {
      entries_.emplace_back(axis, std::move(value));
    } else {
      found->second = std::move(value);
    }
  }
  void erase(const Axis& axis) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.first == axis; });
  }
  [[nodiscard]] PerAxis with(const Axis& axis, Value value) const {
    PerAxis changed = *this;
    changed.set(axis, std::move(value));
    return changed;
  }

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  friend bool operator==(const PerAxis&, const PerAxis&) = default;

 private:
  using Entry = std::pair<Axis, Value>;
  std::vector<Entry> entries_;
};

/// A place near a node, in cells from it along each axis.
using Site = PerAxis<double>;

}  // namespace outboard::pde::detail
