#pragma once

#include <vector>

namespace outboard::seismic {

/// The weights of the centred second difference of an even order, at offsets 0 to order / 2.
std::vector<double> second_difference(int order);

/// The weights of the centred first difference, at offsets 1, 2 and so on.
std::vector<double> first_difference(int order);

/// The weights of the staggered first difference, at offsets 1/2, 3/2 and so on.
std::vector<double> staggered_difference(int order);

/// The second differences that a first difference makes when it is taken twice, from offset 0 on.
std::vector<double> first_difference_twice(int order);
std::vector<double> staggered_difference_twice(int order);

/// The square of the wavenumber that a second difference sees in a wave of `radians` per node.
double squared_wavenumber(const std::vector<double>& weights, double radians);

/// The fewest nodes in a peak wavelength with which a Ricker wavelet stays within 3% of its true
/// shape over ten wavelengths along an axis, under this second difference.
int nodes_needed_per_wavelength(const std::vector<double>& weights);

}  // namespace outboard::seismic
