#pragma once

#include <vector>

namespace outboard::seismic {

/// The weights of the centred second difference of an even order, at offsets 0 to order / 2.
std::vector<double> second_difference(int order);

/// The square of the wavenumber that this difference sees in a wave of `radians` per node.
double squared_wavenumber(const std::vector<double>& weights, double radians);

/// The fewest nodes in a peak wavelength with which a Ricker wavelet stays within 3% of its true
/// shape over ten wavelengths along an axis.
int nodes_needed_per_wavelength(int order);

}  // namespace outboard::seismic
