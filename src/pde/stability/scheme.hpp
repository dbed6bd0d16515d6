#pragma once

#include <array>
#include <utility>
#include <vector>

#include "pde/stability/linear_form.hpp"

namespace outboard::pde::detail {

/// Radians per cell along each axis.
using Wavenumber = std::array<double, 3>;

/// The surroundings of one node, taken to hold everywhere.
struct Medium {
  std::vector<double> coefficients;
  std::vector<bool> applies;  ///< For each form, whether it writes the node.
  NodeIndex node{};
};

/// Fields that feed back on each other from step to step, and the stencils that advance them.
class Scheme {
 public:
  /// Other fields only drive or record these, and so cannot make them unstable.
  static std::vector<Scheme> all_in(const LoweredOperator& op, const Location& where);

  [[nodiscard]] const Field& first_field() const { return *forms_[0].target().field; }
  [[nodiscard]] const std::vector<LinearForm>& forms() const { return forms_; }
  [[nodiscard]] const std::vector<Coefficient>& coefficients() const { return coefficients_; }

  /// For each form that applies, the weights of its taps.
  using Weights = std::vector<std::vector<double>>;
  [[nodiscard]] Weights weights(const Medium& medium, double dt) const;
  /// The factor by which one step can multiply a plane wave.
  [[nodiscard]] double amplification(const Weights& weights, const Wavenumber& k) const;

 private:
  Scheme(const std::vector<FieldPointer>& fields, const LoweredOperator& op, const Location& where);
  [[nodiscard]] std::size_t slot_of(const Tap& tap) const;

  /// A field's levels, which have slots from `first_slot` on.
  struct Levels {
    FieldPointer field;
    std::int64_t lowest;
    std::int64_t highest;
    std::size_t first_slot = 0;
  };

  std::vector<LinearForm> forms_;
  std::vector<Coefficient> coefficients_;
  std::vector<Levels> levels_;
  std::size_t slots_ = 0;
  /// The slots that a step starts from, each with the one that takes its place in the next.
  std::vector<std::pair<std::size_t, std::size_t>> state_;
};

}  // namespace outboard::pde::detail
