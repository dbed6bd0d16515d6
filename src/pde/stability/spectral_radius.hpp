#pragma once

#include <complex>
#include <vector>

namespace outboard::pde::detail {

using Complex = std::complex<double>;
/// Square, by rows.
using Matrix = std::vector<std::vector<Complex>>;

/// The largest magnitude of an eigenvalue; infinity if an entry is not finite.
double spectral_radius(Matrix a);

}  // namespace outboard::pde::detail
