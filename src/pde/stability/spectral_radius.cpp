#include "pde/stability/spectral_radius.hpp"
#include "support/infinity.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace outboard::pde::detail {
namespace {

double size_of(const Complex& z) { return std::abs(z.real()) + std::abs(z.imag()); }

/// Scales each row against its column, as stresses and velocities differ by many orders.
void balance(Matrix& a) {
  constexpr int most_rounds = 50;
  bool changed = true;
  for (int round = 0; round < most_rounds && std::exchange(changed, false); ++round) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      double row = 0;
      double column = 0;
      for (std::size_t j = 0; j < a.size(); ++j) {
        row += j == i ? 0 : size_of(a[i][j]);
        column += j == i ? 0 : size_of(a[j][i]);
      }
      // With an empty row or column, the other has no bearing on the eigenvalues.
      const bool is_coupled = row > 0 && column > 0;
      const int shift = is_coupled ? (std::ilogb(row) - std::ilogb(column)) / 2 : 0;
      changed |= is_coupled ? shift != 0 : row + column > 0;
      for (std::size_t j = 0; j < a.size(); ++j) {
        if (j == i) continue;
        a[i][j] *= is_coupled ? std::ldexp(1.0, -shift) : 0;
        a[j][i] *= is_coupled ? std::ldexp(1.0, shift) : 0;
      }
    }
  }
}

/// Applies to both sides of the leading `size` by `size` block the rotation of rows `i` and `i + 1`
/// that would take (upper, lower) to (r, 0).
void rotate(Matrix& a, std::size_t size, std::size_t i, Complex upper, Complex lower) {
  const double length = std::sqrt(std::norm(upper) + std::norm(lower));
  if (lower == 0.0 || length == 0) return;
  const Complex c = upper / length;
  const Complex s = lower / length;
  for (std::size_t j = 0; j < size; ++j) {
    const Complex first = a[i][j];
    a[i][j] = std::conj(c) * first + std::conj(s) * a[i + 1][j];
    a[i + 1][j] = c * a[i + 1][j] - s * first;
  }
  for (std::size_t j = 0; j < size; ++j) {
    const Complex first = a[j][i];
    a[j][i] = c * first + s * a[j][i + 1];
    a[j][i + 1] = std::conj(c) * a[j][i + 1] - std::conj(s) * first;
  }
}

/// The eigenvalue of the 2 by 2 block that ends at `last` which is nearer to its last entry.
Complex wilkinson_shift(const Matrix& a, std::size_t last) {
  const Complex half = (a[last - 1][last - 1] - a[last][last]) / 2.0;
  const Complex root = std::sqrt(half * half + a[last - 1][last] * a[last][last - 1]);
  return a[last][last] +
         (std::norm(half - root) < std::norm(half + root) ? half - root : half + root);
}

}  // namespace

double spectral_radius(Matrix a) {
  const auto total = [&] {
    double sum = 0;
    for (const auto& row : a) {
      for (const Complex& entry : row) sum += size_of(entry);
    }
    return sum;
  };
  if (!(total() < 1e150)) return infinity;
  balance(a);
  const double negligible = std::numeric_limits<double>::epsilon() * total();
  for (std::size_t column = 0; column + 2 < a.size(); ++column) {
    for (std::size_t i = a.size() - 2; i > column; --i) {
      rotate(a, a.size(), i, a[i][column], a[i + 1][column]);
    }
  }

  // The shifted QR iteration on the Hessenberg form, which finds eigenvalues from the bottom up.
  constexpr int most_sweeps = 100;
  double radius = 0;
  for (std::size_t last = a.size(); last-- > 0;) {
    for (int sweep = 1; sweep <= most_sweeps; ++sweep) {
      std::size_t first = last;
      while (first > 0 && size_of(a[first][first - 1]) > negligible) --first;
      if (first == last) break;
      // An odd shift now and then breaks the cycles that symmetric spectra fall into.
      const Complex nudge = sweep % 10 == 0 ? Complex(0.6, 0.8) * a[last][last - 1] : 0.0;
      const Complex shift = wilkinson_shift(a, last) + nudge;
      rotate(a, last + 1, first, a[first][first] - shift, a[first + 1][first]);
      for (std::size_t i = first + 1; i < last; ++i) {
        rotate(a, last + 1, i, a[i][i - 1], a[i + 1][i - 1]);
      }
    }
    radius = std::max(radius, std::abs(a[last][last]));
  }
  return radius;
}

}  // namespace outboard::pde::detail
