#pragma once

#include <gtest/gtest.h>

#include <complex>
#include <limits>
#include <random>
#include <vector>

#include "runtime/library/matrix.hpp"

namespace outboard::library {

using Exact = std::complex<long double>;

template <class T>
Exact exact(const T& x) {
  return {std::real(x), std::imag(x)};
}

template <class T>
constexpr double epsilon = std::numeric_limits<RealOf<T>>::epsilon();

enum class Lying : std::uint8_t { by_rows, by_columns, sliced, stepped, reversed };
inline constexpr std::array every_lying{Lying::by_rows, Lying::by_columns, Lying::sliced,
                                        Lying::stepped, Lying::reversed};

/// Random elements, of which the matrix is a view.
template <class T>
class Sample : public Matrix<T> {
 public:
  Sample(std::int64_t m, std::int64_t n, Lying lying = Lying::by_rows)
      : Matrix<T>{nullptr, m, n, n, 1}, memory_((m + 1) * (2 * n + 3)) {
    static std::minstd_rand seeded;
    const auto part = [] { return std::uniform_real_distribution<RealOf<T>>(-1, 1)(seeded); };
    for (T& x : memory_) {
      x = part();
      if constexpr (is_complex<T>) x.imag(part());
    }
    T* start = memory_.data();
    Matrix<T>& view = *this;
    switch (lying) {
      case Lying::by_rows: view = {start, m, n, n, 1}; break;
      case Lying::by_columns: view = {start, m, n, 1, m}; break;
      case Lying::sliced: view = {start + 1, m, n, n + 3, 1}; break;
      case Lying::stepped: view = {start, m, n, 2 * n, 2}; break;
      case Lying::reversed: view = {start + m * n, m, n, -n, -1}; break;
    }
  }

  [[nodiscard]] const std::vector<T>& memory() const { return memory_; }

 private:
  std::vector<T> memory_;
};

/// The largest error of c as the product of a and b, in some of its rows if it has many.
template <class T>
double error_of_product(const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& c) {
  double worst = 0;
  for (std::int64_t i = 0; i < c.rows; i += 1 + c.rows / 200 * 30) {
    for (std::int64_t j = 0; j < c.columns; ++j) {
      Exact rest = exact(c(i, j));
      for (std::int64_t k = 0; k < a.columns; ++k) rest -= exact(a(i, k)) * exact(b(k, j));
      const auto error = static_cast<double>(std::abs(rest));
      if (error > worst || std::isnan(error)) worst = error;
    }
  }
  return worst;
}

}  // namespace outboard::library
