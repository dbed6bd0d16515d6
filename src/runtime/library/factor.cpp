#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "runtime/library/blas.hpp"
#include "runtime/library/dense.hpp"
#include "runtime/library/threads.hpp"

namespace outboard::library {
namespace {

/// The largest order at which loops beat a call.
constexpr std::int64_t most_rows_for_loops = 8;
constexpr std::int64_t panel_width = 64;

/// A long factorisation that is not split among our threads gets BLAS's own.
bool runs_alone(std::int64_t order) { return order < 1200 || threads_for(std::pow(order, 3)) == 1; }

/// LAPACK's measure for pivots.
template <class T>
RealOf<T> size_of(const T& x) {
  return std::abs(std::real(x)) + std::abs(std::imag(x));
}

template <class T>
T times_power_of_two(const T& x, int exponent) {
  if constexpr (is_complex<T>) {
    return {std::ldexp(x.real(), exponent), std::ldexp(x.imag(), exponent)};
  } else {
    return std::ldexp(x, exponent);
  }
}

template <class T>
bool lu_by_loops(const Matrix<T>& a, std::int64_t* pivots) {
  bool regular = true;
  for (std::int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
    std::int64_t pivot = k;
    for (std::int64_t i = k + 1; i < a.rows; ++i) {
      if (size_of(a(i, k)) > size_of(a(pivot, k))) pivot = i;
    }
    pivots[k] = pivot;
    if (a(pivot, k) == T{0}) {
      regular = false;
      continue;
    }
    for (std::int64_t j = 0; j < a.columns; ++j) std::swap(a(k, j), a(pivot, j));
    for (std::int64_t i = k + 1; i < a.rows; ++i) {
      a(i, k) /= a(k, k);
      for (std::int64_t j = k + 1; j < a.columns; ++j) a(i, j) -= a(i, k) * a(k, j);
    }
  }
  return regular;
}

template <class T>
void substitute_by_loops(const Matrix<T>& factors, T* x) {
  for (std::int64_t k = 0; k < factors.rows; ++k) {
    for (std::int64_t i = k + 1; i < factors.rows; ++i) x[i] -= factors(i, k) * x[k];
  }
  for (std::int64_t k = factors.rows; k-- > 0;) {
    x[k] /= factors(k, k);
    for (std::int64_t i = 0; i < k; ++i) x[i] -= factors(i, k) * x[k];
  }
}

template <class T>
bool cholesky_by_loops(const Matrix<T>& a) {
  for (std::int64_t j = 0; j < a.rows; ++j) {
    for (std::int64_t k = 0; k < j; ++k) {
      for (std::int64_t i = j; i < a.rows; ++i) a(i, j) -= a(i, k) * conjugate(a(j, k));
    }
    if (std::real(a(j, j)) <= 0) return false;
    const RealOf<T> root = std::sqrt(std::real(a(j, j)));
    a(j, j) = root;
    for (std::int64_t i = j + 1; i < a.rows; ++i) a(i, j) /= root;
  }
  return true;
}

/// LAPACK counts from 1, so a library of 32-bit integers leaves no zero in the first one's top
/// half.
void widen_pivots(std::int64_t* pivots, std::int64_t count) {
  const bool narrow = pivots[0] >> 32 != 0;
  for (std::int64_t i = count; i-- > 0;) {
    pivots[i] = (narrow ? (pivots[i / 2] >> (i % 2 * 32)) & 0xffffffff : pivots[i]) - 1;
  }
}

template <class T>
bool lu_by_lapack(const Matrix<T>& a, std::int64_t* pivots) {
  std::int64_t status = 0;
  const std::int64_t count = std::min(a.rows, a.columns);
  std::fill_n(pivots, count, 0);
  lapack().getrf.call<T>(a.rows, a.columns, a.first, a.column_stride, pivots, &status);
  widen_pivots(pivots, count);
  return status == 0;
}

/// LAPACK factors a panel of columns at a time, and threads bring the other columns up to date.
template <class T>
bool lu_by_panels(const Matrix<T>& a, std::int64_t* pivots, int threads) {
  const std::int64_t n = a.rows;
  bool regular = true;
  for (std::int64_t begin = 0; begin < n; begin += panel_width) {
    const std::int64_t end = std::min(begin + panel_width, n);
    regular &= lu_by_lapack(a.some_rows(begin, n).some_columns(begin, end), pivots + begin);
    for (std::int64_t i = begin; i < end; ++i) pivots[i] += begin;
    const auto exchange_rows = [&](std::int64_t left, std::int64_t right) {
      for (std::int64_t j = left; j < right; ++j) {
        for (std::int64_t i = begin; i < end; ++i) std::swap(a(i, j), a(pivots[i], j));
      }
    };
    share(threads, threads, [&](std::int64_t part, std::int64_t next) {
      exchange_rows(begin * part / threads, begin * next / threads);
      const std::int64_t left = end + (n - end) * part / threads;
      const std::int64_t right = end + (n - end) * next / threads;
      if (left == right) return;
      exchange_rows(left, right);
      blas().trsm.call<T>('L', 'L', 'N', 'U', end - begin, right - left, T{1}, &a(begin, begin), n,
                          &a(begin, left), n);
      blas().gemm.call<T>('N', 'N', n - end, right - left, end - begin, T{-1}, &a(end, begin), n,
                          &a(begin, left), n, T{1}, &a(end, left), n);
    });
  }
  return regular;
}

}  // namespace

template <class T>
bool factor_lu(Packed<T>& a, std::int64_t* pivots) {
  if (std::min(a.rows, a.columns) <= most_rows_for_loops) return lu_by_loops(a, pivots);
  const BlasCall call(true);
  const int threads =
      a.rows != a.columns || a.rows < 4 * panel_width ? 1 : blas_threads_for(std::pow(a.rows, 3));
  return threads == 1 ? lu_by_lapack(a, pivots) : lu_by_panels(a, pivots, threads);
}

template <class T>
void solve_lu(const Packed<T>& factors, const std::int64_t* pivots, Packed<T>& b) {
  const std::int64_t n = factors.rows;
  for (std::int64_t j = 0; j < b.columns; ++j) {
    for (std::int64_t i = 0; i < n; ++i) std::swap(b(i, j), b(pivots[i], j));
    if (n <= most_rows_for_loops) substitute_by_loops(factors, b.first + j * n);
  }
  if (n <= most_rows_for_loops) return;
  const BlasCall call(true);
  const double work = static_cast<double>(n * n) * static_cast<double>(b.columns);
  const int threads = blas_threads_for(work);
  share(b.columns, threads, [&](std::int64_t begin, std::int64_t end) {
    for (const auto& [triangle, diagonal] : {std::pair('L', 'U'), std::pair('U', 'N')}) {
      blas().trsm.call<T>('L', triangle, 'N', diagonal, n, end - begin, T{1}, factors.first, n,
                          b.first + begin * n, n);
    }
  });
}

template <class T>
T determinant_of_lu(const Packed<T>& factors, const std::int64_t* pivots) {
  // The exponent is kept apart, so that only the result can overflow.
  T product{1};
  int exponent = 0;
  for (std::int64_t i = 0; i < factors.rows; ++i) {
    if (factors(i, i) == T{0}) return T{0};
    product *= pivots[i] == i ? factors(i, i) : -factors(i, i);
    int shift = 0;
    if (std::isfinite(size_of(product))) std::frexp(size_of(product), &shift);
    product = times_power_of_two(product, -shift);
    exponent += shift;
  }
  return times_power_of_two(product, exponent);
}

template <class T>
bool factor_cholesky(Packed<T>& a) {
  for (std::int64_t j = 0; j < a.rows; ++j) std::fill_n(&a(0, j), j, T{0});
  if (a.rows <= most_rows_for_loops) return cholesky_by_loops(a);
  const BlasCall call(runs_alone(a.rows));
  std::int64_t status = 0;
  lapack().potrf.call<T>('L', a.rows, a.first, a.rows, &status);
  return status == 0;
}

template <class T>
bool singular_values(Packed<T>& a, RealOf<T>* values) {
  const std::int64_t count = std::min(a.rows, a.columns);
  if (count == 0) return true;
  // LAPACK may end the process if it meets these.
  const auto holds_any = [&](auto test) {
    return std::any_of(a.first, a.first + a.rows * a.columns,
                       [&](const T& x) { return test(std::real(x)) || test(std::imag(x)); });
  };
  if (holds_any([](auto x) { return !std::isfinite(x); })) {
    std::fill_n(values, count, std::numeric_limits<RealOf<T>>::quiet_NaN());
    return !holds_any([](auto x) { return std::isnan(x); });
  }
  const BlasCall call(runs_alone(count));
  std::vector<T> work(1);
  std::vector<RealOf<T>> real_work(5 * count);
  std::int64_t status = 0;
  const auto run = [&](std::int64_t room) {
    const auto with = [&](const auto&... last) {
      const std::int64_t one = 1;
      lapack().gesvd.call<T>('N', 'N', a.rows, a.columns, a.first, a.rows, values, work.data(), one,
                             work.data(), one, work.data(), room, last...);
    };
    is_complex<T> ? with(real_work.data(), &status) : with(&status);
  };
  run(-1);  // Asks how much room it wants, which a float may round down.
  work.resize(static_cast<std::size_t>(1.001 * std::real(work[0])) + 1);
  run(std::ssize(work));
  return status == 0;
}

#define INSTANTIATE(T)                                                       \
  template bool factor_lu(Packed<T>&, std::int64_t*);                        \
  template void solve_lu(const Packed<T>&, const std::int64_t*, Packed<T>&); \
  template T determinant_of_lu(const Packed<T>&, const std::int64_t*);       \
  template bool factor_cholesky(Packed<T>&);                                 \
  template bool singular_values(Packed<T>&, RealOf<T>*)
INSTANTIATE(float);
INSTANTIATE(double);
INSTANTIATE(std::complex<float>);
INSTANTIATE(std::complex<double>);
#undef INSTANTIATE

}  // namespace outboard::library
