#pragma once

#include <cmath>

namespace outboard::seismic {

/// At a quality factor of 1, the relaxed modulus would be zero.
inline constexpr double least_quality = 2;

/// The moduli of a standard linear solid at the highest and the lowest frequencies, in units of
/// density times the squared phase speed at the frequency where it loses most.
struct Relaxation {
  double unrelaxed = 1;
  double relaxed = 1;
};

/// For the quality factor at that frequency.
inline Relaxation relaxation_for(double quality) {
  const double cosine = quality / std::sqrt(1 + quality * quality);  // of the angle of loss
  const double real_part = cosine * (1 + cosine) / 2;
  return {.unrelaxed = real_part * (1 + 1 / quality), .relaxed = real_part * (1 - 1 / quality)};
}

}  // namespace outboard::seismic
