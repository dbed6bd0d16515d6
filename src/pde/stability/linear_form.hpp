#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "pde/lower_operator.hpp"

namespace outboard::pde::detail {

using NodeIndex = std::array<std::int64_t, 3>;

/// Something known that a weight depends on, frozen at one node: a field, or a node's own index.
struct Coefficient {
  FieldPointer field;      ///< Null for an index.
  std::int64_t first = 0;  ///< In elements from the field's origin, for node (0, 0, 0).
  NodeIndex strides{};

  [[nodiscard]] double at(const NodeIndex& node, const std::byte* origin) const;
  friend bool operator==(const Coefficient&, const Coefficient&) = default;
};

/// A value of an unknown field, some nodes away from the one being written.
struct Tap {
  FieldPointer field;
  std::int64_t level = 0;  ///< Steps after the present one, in the direction of the run.
  NodeIndex offset{};
};

/// A sweep as a weighted sum of taps. What it adds to those has no bearing on stability.
class LinearForm {
 public:
  /// Nothing if the sweep is a boundary condition rather than a stencil: it reads no unknown, or
  /// one at no fixed distance, or its own new values at other nodes. Raises an error if it is not
  /// linear in the unknowns, or if its weights change in time. Adds what they need to `known`.
  static std::optional<LinearForm> of(const Sweep& sweep, const std::vector<FieldPointer>& unknowns,
                                      const LoweredOperator& op, std::vector<Coefficient>& known,
                                      const Location& where);

  [[nodiscard]] const Tap& target() const { return target_; }
  [[nodiscard]] const std::vector<Tap>& taps() const { return taps_; }
  /// The nodes that it writes, along each of three axes.
  [[nodiscard]] const std::array<analysis::Interval, 3>& box() const { return box_; }
  /// One for each tap.
  [[nodiscard]] std::vector<double> weights(const std::vector<double>& coefficients,
                                            double dt) const;

 private:
  friend class FormBuilder;

  /// One node of the expression. Operands are positions of earlier ones.
  struct Step {
    enum class Kind : std::uint8_t { number, dt, coefficient, operation, tap, linear };
    Kind kind = Kind::number;
    double number = 0;
    std::size_t index = 0;  ///< Of the coefficient or the tap.
    ir::OpCode code{};
    std::vector<std::size_t> operands{};
  };

  Tap target_;
  std::vector<Tap> taps_;
  std::array<analysis::Interval, 3> box_{};
  std::vector<Step> steps_;
};

}  // namespace outboard::pde::detail
