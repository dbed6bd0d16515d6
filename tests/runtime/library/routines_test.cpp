#include "runtime/library/routines.hpp"

#include <gmock/gmock.h>
#include <omp.h>

#include <array>
#include <bit>
#include <numbers>
#include <numeric>

#include "helpers/program.hpp"
#include "helpers/surroundings.hpp"
#include "ir/interpreter.hpp"
#include "matrices.hpp"
#include "runtime/library/fourier.hpp"
#include "runtime/library/sorting.hpp"

namespace outboard::library {
namespace {

template <class From, class To>
Exact defined_transform(const Fourier& transform, const Matrix<From>& from, int row, int k) {
  const std::int64_t n = transform.length;
  Exact total;
  for (std::int64_t j = 0; j < n; ++j) {
    const bool mirrored = !is_complex<To> && j > n / 2;
    const std::int64_t column = mirrored ? n - j : j;
    const Exact x = column < from.columns ? exact(from(row, column)) : 0;
    const long double turn = (transform.backward ? 2 : -2) * std::numbers::pi_v<long double> / n;
    total += (mirrored ? conj(x) : x) * std::polar(1.0L, turn * (j * k % n));
  }
  return (is_complex<To> ? total : total.real()) * static_cast<long double>(transform.scale);
}

template <class From, class To>
void expect_transforms(bool backward) {
  // There are more lengths than plans are kept for. The last has work enough for threads.
  for (int n = 1; n < 40; ++n) {
    const Fourier transform{n, backward, n % 2 == 0 ? 1 : 0.25};
    const int rows = n == 39 ? 600 : n % 7 == 0 ? 18 : 2;
    const Sample<From> from(rows, std::max(0, n + n % 3 * 3 - 3), every_lying[n % 5]);
    const Sample<To> to(rows, is_complex<From> ? n : n / 2 + 1, every_lying[n / 5 % 5]);
    const std::vector<From> before(from.memory().begin(), from.memory().end());
    transform_rows(transform, from, to);
    EXPECT_EQ(from.memory(), before);
    for (int i = rows - 1; i >= 0; i -= 1 + rows / 8) {
      for (int k = 0; k < to.columns; ++k) {
        const Exact expected = defined_transform<From, To>(transform, from, i, k);
        ASSERT_LT(std::abs(exact(to(i, k)) - expected), 4 * n * epsilon<To>) << n;
      }
    }
  }
}

template <class Real>
void expect_all_transforms() {
  using Complex = std::complex<Real>;
  expect_transforms<Complex, Complex>(false);
  expect_transforms<Complex, Complex>(true);
  expect_transforms<Real, Complex>(false);
  expect_transforms<Complex, Real>(true);
}

TEST(Fourier, FollowsTheDefinition) {
  expect_all_transforms<float>();
  expect_all_transforms<double>();
}

/// Values with few or many different bits, and for reals both zeros, infinities and NaNs.
template <class T>
T random_element(std::mt19937_64& random, int spread) {
  const std::uint64_t bits = (random() >> spread) * (random() % 2 == 0 ? 1 : ~0ULL);
  if constexpr (std::is_floating_point_v<T>) {
    const std::array<T, 6> special{0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN};
    if (random() % 8 == 0) return special[random() % special.size()];
    return static_cast<T>(static_cast<std::int64_t>(bits)) / 1000;
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
void expect_stable_sort(ir::Type type, std::int64_t rows, std::int64_t columns, int spread) {
  std::mt19937_64 random(spread);
  const auto values = std::make_unique<T[]>(2 * rows * columns);
  std::generate_n(values.get(), rows * columns, [&] { return random_element<T>(random, spread); });
  const Matrix<T> from{values.get(), rows, columns, 1, rows};
  const Matrix<T> to{values.get() + rows * columns, rows, columns, columns, 1};
  const auto bytes = [](const Matrix<T>& m) {
    return Matrix<std::byte>{reinterpret_cast<std::byte*>(m.first), m.rows, m.columns,
                             m.row_stride * int{sizeof(T)}, m.column_stride * int{sizeof(T)}};
  };
  const Packed<std::int64_t> order(rows, columns);
  sort_rows(type, bytes(from), bytes(to));
  argsort_rows(type, bytes(from), order);
  for (std::int64_t i = 0; i < rows; ++i) {
    std::vector<std::int64_t> expected(columns);
    std::iota(expected.begin(), expected.end(), 0);
    const std::function before = [&](std::int64_t a, std::int64_t b) {
      return from(i, a) < from(i, b) || (!std::isnan(from(i, a)) && std::isnan(from(i, b)));
    };
    std::ranges::stable_sort(expected, before);
    for (std::int64_t j = 0; j < columns; ++j) {
      ASSERT_EQ(order(i, j), expected[j]);
      using Bytes = std::array<std::byte, sizeof(T)>;
      ASSERT_EQ(std::bit_cast<Bytes>(to(i, j)), std::bit_cast<Bytes>(from(i, expected[j])));
    }
  }
}

TEST(Sorting, IsStableForEveryTypeWithNanLast) {
  omp_set_num_threads(3);
  for (const ir::TypeInfo& row : ir::type_table) {
    for (const auto& [rows, columns] : {std::array{2, 0}, {2, 1}, {3, 25}, {7, 400}, {1, 9000}}) {
      for (const int spread : {0, 40, 61}) {
        SCOPED_TRACE(fmt::format("{} {} {}", row.name, columns, spread));
        with_element(row.type,
                     [&]<class T>(T) { expect_stable_sort<T>(row.type, rows, columns, spread); });
      }
    }
  }
}

/// Each iteration multiplies a 12 by 12 block of `a` by its transpose.
ir::Program products_on_threads(std::string_view product_offset) {
  return test::well_formed(fmt::format(
      R"(program array ieee
      scalar n: i64 buffer a: f64[n, 12, 12] buffer c: f64[n, 12, 12]
      do {{ for i in 0..n threaded {{
        alloc t: f64[12, 12]
        call gemm(a, a, t)({0}, 1, i * 144, 1, 12, 12, 0, 12, 1, {0}, 1, i * 144, 1, 12, 12, 0, 1, 12,
                           {0}, 1, {1}, 1, 12, 12, 0, 12, 1)
        map (j in 0..12, k in 0..12) c[i, j, k] = t[j, k]
      }} }})",
      static_cast<int>(ir::Type::f64), product_offset));
}

TEST(LibraryCalls, RunInThreadedLoopsAsInTheInterpreter) {
  const ir::Program program = products_on_threads("0");
  const test::State before(program, {7});
  const test::State expected = test::interpreted(program, before, {.library = run});
  EXPECT_TRUE(test::compiled(program, before).matches(expected, 1e-14));
}

TEST(LibraryCalls, TheInterpreterChecksEachElementOfAStack) {
  const ir::Program program = products_on_threads("1");
  const auto run_it = [&] {
    test::interpreted(program, test::State(program, {1}), {.library = run});
  };
  EXPECT_THAT(test::message_of(Error::Kind::internal, run_it),
              testing::HasSubstr("t[144] is out of bounds"));
}

}  // namespace
}  // namespace outboard::library
