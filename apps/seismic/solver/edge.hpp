#pragma once

#include <cstdint>

namespace outboard::seismic {

/// The absorbing cells on one face of the model. Depths count cells outward from that face.
///
/// A sponge absorbs well only if it is several wavelengths thick, and forty cells of a fine grid
/// are not. So its cells widen until the slowest wave there is just resolved.
class Edge {
 public:
  /// The waves that the edge serves best.
  enum class Kind : std::uint8_t {
    /// Those that run along it, as well as those that meet it.
    side,
    /// Those that meet it steeply. Just under a free surface, the ghost doubles an echo from below
    /// but all but cancels the direct wave, so the echo must be fifty times fainter than others.
    floor,
    /// A side that widens more gently, for centred first differences, which a kink upsets.
    gentle_side,
  };

  Edge() = default;
  /// `surplus` is how many times finer the model's grid is than the waves on this face need.
  Edge(Kind kind, std::int64_t cells, double surplus);

  /// How many times as wide as the model's a cell is.
  [[nodiscard]] double stretch(double depth) const;
  /// The nepers that a wave loses on its way straight out to this depth, and in the cell there.
  [[nodiscard]] double loss(double depth) const;
  [[nodiscard]] double loss_per_cell(double depth) const;
  /// In cells of the model.
  [[nodiscard]] double thickness() const;

 private:
  Kind kind_ = Kind::side;
  double cells_ = 0;
  double surplus_ = 1;
};

}  // namespace outboard::seismic
