#include <cmath>
#include <optional>

#include "runtime/library/blas.hpp"
#include "runtime/library/dense.hpp"
#include "runtime/library/threads.hpp"

namespace outboard::library {
namespace {

/// In multiply-adds: up to here loops beat a call, and up to there OpenBLAS starts no threads.
constexpr double most_for_loops = 128;
constexpr double most_unthreaded = 8192;

template <class T>
void multiply_by_loops(const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& c, T alpha,
                       T beta) {
  for (std::int64_t i = 0; i < c.rows; ++i) {
    for (std::int64_t j = 0; j < c.columns; ++j) {
      T total{};
      for (std::int64_t k = 0; k < a.columns; ++k) total += a(i, k) * b(k, j);
      if (alpha != T{1}) total *= alpha;
      c(i, j) = beta == T{0} ? total : total + beta * c(i, j);
    }
  }
}

/// BLAS's leading dimension, if the columns are contiguous and in order.
template <class T>
std::optional<std::int64_t> leading(const Matrix<T>& a) {
  const std::int64_t stride = a.columns == 1 ? a.rows : a.column_stride;
  const bool fits = (a.rows == 1 || a.row_stride == 1) && stride >= a.rows;
  return fits && stride <= largest_blas_size ? std::optional(stride) : std::nullopt;
}

template <class T>
bool fits_blas(const Matrix<T>& a) {
  return leading(a) || leading(a.transposed());
}

struct Form {
  char transposed;
  std::int64_t leading;
};

template <class T>
Form form_of(const Matrix<T>& a) {
  return leading(a) ? Form{'N', *leading(a)} : Form{'T', *leading(a.transposed())};
}

template <class T>
void call_gemv(const Matrix<T>& a, const Matrix<T>& x, const Matrix<T>& y, T alpha, T beta) {
  // One row is quickest as a transposed column, which makes a dot product.
  const bool as_lying = leading(a) && (a.rows > 1 || !leading(a.transposed()));
  const Matrix<T> lying = as_lying ? a : a.transposed();
  const auto step = [](const Matrix<T>& column) { return column.rows > 1 ? column.row_stride : 1; };
  // Some versions of OpenBLAS multiply by a beta of 0.
  for (std::int64_t i = 0; i < y.rows && beta == T{0}; ++i) y(i, 0) = 0;
  blas().gemv.call<T>(as_lying ? 'N' : 'T', lying.rows, lying.columns, alpha, a.first,
                      *leading(lying), x.first, step(x), beta, y.first, step(y));
}

template <class T>
void call_gemm(const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& c, T alpha = 1,
               T beta = 0) {
  if (c.rows == 0 || c.columns == 0) return;
  if (c.columns == 1) return call_gemv(a, b, c, alpha, beta);
  if (c.rows == 1) return call_gemv(b.transposed(), a.transposed(), c.transposed(), alpha, beta);
  const Form left = form_of(a);
  const Form right = form_of(b);
  blas().gemm.call<T>(left.transposed, right.transposed, c.rows, c.columns, a.columns, alpha,
                      a.first, left.leading, b.first, right.leading, beta, c.first, *leading(c));
}

/// Where one of several nearly equal parts begins, on a whole number of vectors.
std::int64_t cut(std::int64_t length, double fraction) {
  const auto place = static_cast<std::int64_t>(static_cast<double>(length) * fraction);
  return fraction >= 1 ? length : std::min(length, (place + 4) / 8 * 8);
}

/// Each thread packs the panels that its block needs, so blocks are as square as they can be.
template <class T>
void multiply_blocks(const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& c, T alpha, T beta,
                     int threads) {
  const auto edge = [&](int down) { return c.rows / down + c.columns / (threads / down); };
  int down = 1;
  for (int other = 2; other <= threads; ++other) {
    if (threads % other == 0 && edge(other) < edge(down)) down = other;
  }
  const int across = threads / down;
  share(threads, threads, [&](std::int64_t block, std::int64_t /*end*/) {
    const auto [column, row] = std::div(static_cast<int>(block), down);
    const std::int64_t top = cut(c.rows, 1.0 * row / down);
    const std::int64_t bottom = cut(c.rows, (row + 1.0) / down);
    const std::int64_t left = cut(c.columns, 1.0 * column / across);
    const std::int64_t right = cut(c.columns, (column + 1.0) / across);
    call_gemm(a.some_rows(top, bottom), b.some_columns(left, right),
              c.some_rows(top, bottom).some_columns(left, right), alpha, beta);
  });
}

/// Fills the lower triangle of a square from the upper.
template <class T>
void mirror(const Matrix<T>& c) {
  if (c.rows < 2) return;
  const std::int64_t half = c.rows / 2;
  const Matrix<T> upper = c.some_rows(0, half);
  const Matrix<T> lower = c.some_rows(half, c.rows);
  copy(upper.some_columns(half, c.rows).transposed(), lower.some_columns(0, half));
  mirror(upper.some_columns(0, half));
  mirror(lower.some_columns(half, c.rows));
}

/// c = a a', with half the arithmetic. Threads take columns that hold equal shares of the triangle.
template <class T>
void multiply_by_transpose(const Matrix<T>& a, const Matrix<T>& c, int threads) {
  share(threads, threads, [&](std::int64_t begin, std::int64_t end) {
    const std::int64_t left = cut(c.rows, std::sqrt(static_cast<double>(begin) / threads));
    const std::int64_t right = cut(c.rows, std::sqrt(static_cast<double>(end) / threads));
    if (left == right) return;
    const Matrix<T> own = a.some_rows(left, right);
    const Matrix<T> square = c.some_columns(left, right).some_rows(left, right);
    const Matrix<T> above = c.some_columns(left, right).some_rows(0, left);
    const Form form = form_of(own);
    blas().syrk.call<T>('U', form.transposed, own.rows, own.columns, T{1}, own.first, form.leading,
                        T{0}, square.first, *leading(square));
    mirror(square);
    call_gemm(a.some_rows(0, left), own.transposed(), above);
    copy(above.transposed(), c.some_rows(left, right).some_columns(0, left));
  });
}

}  // namespace

template <class T>
void gemm(const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& c, T alpha, T beta) {
  const double work = static_cast<double>(c.rows * c.columns) * static_cast<double>(a.columns) *
                      (is_complex<T> ? 4 : 1);
  if (work <= most_for_loops || std::max({c.rows, c.columns, a.columns}) > largest_blas_size) {
    return multiply_by_loops(a, b, c, alpha, beta);
  }
  if (!fits_blas(a)) return gemm(Packed<T>(a), b, c, alpha, beta);
  if (!fits_blas(b)) return gemm(a, Packed<T>(b), c, alpha, beta);
  if (!fits_blas(c)) {
    const Packed<T> product(c.rows, c.columns);
    if (beta != T{0}) copy(c, product);
    gemm(a, b, product, alpha, beta);
    return copy(product, c);
  }
  if (!leading(c)) return gemm(b.transposed(), a.transposed(), c.transposed(), alpha, beta);

  const BlasCall call(work > most_unthreaded);
  const bool has_vector = c.rows == 1 || c.columns == 1;
  if (a == b.transposed() && !has_vector && alpha == T{1} && beta == T{0}) {
    return multiply_by_transpose(a, c, blas_threads_for(work / 2));
  }
  // With a vector, each multiply-add waits for an element of its own.
  const int threads = c.rows * c.columns == 1 ? 1 : blas_threads_for(has_vector ? 4 * work : work);
  return threads == 1 ? call_gemm(a, b, c, alpha, beta)
                      : multiply_blocks(a, b, c, alpha, beta, threads);
}

#define INSTANTIATE(T) \
  template void gemm(const Matrix<T>&, const Matrix<T>&, const Matrix<T>&, T, T)
INSTANTIATE(float);
INSTANTIATE(double);
INSTANTIATE(std::complex<float>);
INSTANTIATE(std::complex<double>);
#undef INSTANTIATE

}  // namespace outboard::library
