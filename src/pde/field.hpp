#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.hpp"
#include "outboard/pde/grid.hpp"

namespace outboard::pde::detail {

/// What a field can be indexed by. `component` is the axis of a point's coordinates.
enum class Axis : std::uint8_t { time, x, y, z, point, component };
inline constexpr std::size_t axis_count = 6;

constexpr bool is_spatial(Axis axis) { return axis >= Axis::x && axis <= Axis::z; }
constexpr Axis spatial_axis(std::size_t number) { return static_cast<Axis>(number + 1); }
constexpr std::size_t spatial_number(Axis axis) { return static_cast<std::size_t>(axis) - 1; }
std::string_view name_of(Axis axis);

/// The limit on orders of differences, in space and time.
inline constexpr int max_order = 128;

struct GridData {
  std::vector<std::int64_t> shape;
  std::vector<double> extent;
  std::vector<double> origin;
  std::vector<double> spacing;
  DType dtype;

  [[nodiscard]] ir::Type type() const {
    return dtype == DType::float32 ? ir::Type::f32 : ir::Type::f64;
  }
  [[nodiscard]] double nodes() const;
};

struct FieldDescription {
  std::string name;
  std::shared_ptr<const GridData> grid;
  std::vector<Axis> axes;
  std::vector<std::int64_t> shape;
  std::optional<int> space_order{};
  std::optional<int> time_order{};
  bool is_ring = false;
  std::shared_ptr<const class Field> coordinates{};  ///< Of a sparse function.
};

/// A function's values in host memory. Each grid axis is followed by a margin of zeros, which is
/// also the margin before the next row or plane, and which nothing ever writes.
class Field : public FieldDescription {
 public:
  Field(FieldDescription description, const Location& where);

  [[nodiscard]] const std::vector<std::int64_t>& strides() const { return strides_; }
  [[nodiscard]] const std::vector<std::int64_t>& halo() const { return halo_; }
  /// In elements: see `ir::Layout`.
  [[nodiscard]] int alignment() const { return alignment_; }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  /// Such as `field "u"`.
  [[nodiscard]] std::string title() const;

  /// Element [0, 0, ...]. The first call claims the memory.
  [[nodiscard]] std::shared_ptr<std::byte> origin(const Location& where = {}) const;

 private:
  std::vector<std::int64_t> strides_;
  std::vector<std::int64_t> halo_;
  int alignment_ = 1;
  std::int64_t bytes_before_ = 0;
  std::int64_t bytes_ = 0;
  mutable std::shared_ptr<std::byte> memory_;
};

}  // namespace outboard::pde::detail
