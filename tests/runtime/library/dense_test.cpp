#include "runtime/library/dense.hpp"

#include <gmock/gmock.h>
#include <omp.h>

#include "helpers/surroundings.hpp"
#include "matrices.hpp"
#include "runtime/library/blas.hpp"

namespace outboard::library {
namespace {

template <class T>
class Dense : public testing::Test {};
using Types = testing::Types<float, double, std::complex<float>, std::complex<double>>;
TYPED_TEST_SUITE(Dense, Types);

TYPED_TEST(Dense, MultipliesMatricesThatLieInAnyWay) {
  using T = TypeParam;
  for (const auto& [m, n, k] : {std::array{0, 3, 2},
                                {3, 2, 0},
                                {3, 4, 5},
                                {1, 17, 9},
                                {17, 1, 9},
                                {17, 9, 1},
                                {9, 11, 7}}) {
    for (int choice = 0; choice < 125; ++choice) {
      const Sample<T> a(m, k, every_lying[choice % 5]);
      const Sample<T> b(k, n, every_lying[choice / 5 % 5]);
      const Sample<T> c(m, n, every_lying[choice / 25]);
      gemm(a, b, c);
      ASSERT_LT(error_of_product(a, b, c), 30 * epsilon<T>) << m << "x" << n << " " << choice;
    }
  }
}

TYPED_TEST(Dense, SharesProductsAmongThreads) {
  using T = TypeParam;
  for (const auto& [threads, m, n, k] :
       {std::array{2, 131, 77, 150}, {4, 101, 103, 250}, {3, 5, 6, 80000}}) {
    omp_set_num_threads(threads);
    const Sample<T> a(m, k, every_lying[threads - 2]);
    const Sample<T> b(k, n, Lying::by_columns);
    const Sample<T> c(m, n);
    gemm(a, b, c);
    EXPECT_LT(error_of_product(a, b, c), 4 * k * epsilon<T>);
    const Sample<T> symmetric(m, m);
    gemm(a, a.transposed(), symmetric);
    EXPECT_LT(error_of_product(a, a.transposed(), symmetric), 2 * std::pow(k, 1.5) * epsilon<T>);
    for (int i = 0; i < m * m; ++i) ASSERT_EQ(symmetric(i / m, i % m), symmetric(i % m, i / m));
  }
}

TYPED_TEST(Dense, SolvesWithSmallResiduals) {
  using T = TypeParam;
  for (const int n : {0, 1, 2, 8, 9, 10, 101, 257, 300}) {
    const Sample<T> a(n, n);
    const Sample<T> b(n, 70);
    if (n > 1) a(0, 0) = 0;
    Packed<T> factors(a);
    Packed<T> x(b);
    std::vector<std::int64_t> pivots(n);
    ASSERT_TRUE(factor_lu(factors, pivots.data()));
    solve_lu(factors, pivots.data(), x);
    double largest = 1;
    for (int i = 0; i < n * 70; ++i) largest = std::max<double>(largest, std::abs(x.first[i]));
    EXPECT_LE(error_of_product<T>(a, x, b), 10 * n * largest * epsilon<T>) << n;
  }
}

TYPED_TEST(Dense, FindsDeterminantsAndSingularMatrices) {
  using T = TypeParam;
  for (const int n : {2, 6, 10, 12}) {
    // A triangle with its rows reversed, whose partial products would overflow.
    const Sample<T> a(n, n);
    const RealOf<T> huge = std::sqrt(std::numeric_limits<RealOf<T>>::max());
    Exact expected = n % 4 == 2 ? -1 : 1;
    for (int i = 0; i < n; ++i) {
      std::fill_n(&a(n - 1 - i, 0), i, T{0});
      expected *= exact(a(n - 1 - i, i) *= i < n / 2 ? huge : 1 / huge);
    }
    std::vector<std::int64_t> pivots(n);
    Packed<T> factors(a);
    EXPECT_TRUE(factor_lu(factors, pivots.data()));
    EXPECT_LT(std::abs(exact(determinant_of_lu(factors, pivots.data())) / expected - 1.0L),
              30 * epsilon<T>);
    a(0, n - 1) = 0;
    Packed<T> singular(a);
    EXPECT_FALSE(factor_lu(singular, pivots.data()));
    EXPECT_EQ(determinant_of_lu(singular, pivots.data()), T{0});
  }
}

TYPED_TEST(Dense, RecoversACholeskyFactorFromTheLowerTriangle) {
  using T = TypeParam;
  for (const int n : {1, 8, 9, 40}) {
    const Sample<T> lower(n, n);
    const Sample<T> a(n, n);
    for (int i = 0; i < n; ++i) {
      lower(i, i) = static_cast<RealOf<T>>(n);
      std::fill(&lower(i, i) + 1, &lower(i, 0) + n, T{0});
      for (int j = 0; j <= i; ++j) {
        Exact total;
        for (int k = 0; k <= j; ++k) total += exact(lower(i, k)) * conj(exact(lower(j, k)));
        a(i, j) = static_cast<RealOf<T>>(total.real());
        if constexpr (is_complex<T>) a(i, j).imag(static_cast<RealOf<T>>(total.imag()));
      }
    }
    Packed<T> factor(a);
    ASSERT_TRUE(factor_cholesky(factor));
    for (int i = 0; i < n * n; ++i) {
      ASSERT_LT(std::abs(factor(i / n, i % n) - lower(i / n, i % n)), 8 * n * epsilon<T>);
    }
    a(n - 1, n - 1) = -1;
    Packed<T> indefinite(a);
    EXPECT_FALSE(factor_cholesky(indefinite));
  }
}

TYPED_TEST(Dense, FindsSingularValues) {
  using T = TypeParam;
  std::array<T, 6> orthogonal_rows{3, 0, 4, -8, 0, 6};
  const Matrix<T> a{orthogonal_rows.data(), 2, 3, 3, 1};
  std::array<RealOf<T>, 2> values{};
  for (const Matrix<T>& either : {a, a.transposed()}) {
    Packed<T> copy(either);
    ASSERT_TRUE(singular_values(copy, values.data()));
    EXPECT_NEAR(values[0], 10, 40 * epsilon<T>);
    EXPECT_NEAR(values[1], 5, 40 * epsilon<T>);
  }
  a(1, 1) = std::numeric_limits<RealOf<T>>::quiet_NaN();
  Packed<T> spoilt(a);
  EXPECT_FALSE(singular_values(spoilt, values.data()));
}

TEST(Blas, GetsItsThreadsBackAfterTheLastCall) {
  if (blas().threading != Blas::Threading::own_pool) GTEST_SKIP() << "BLAS has no pool to hold";
  blas().set_threads(3);
  std::optional<BlasCall> first(true);
  std::optional<BlasCall> second(true);
  first.reset();
  EXPECT_EQ(blas().get_threads(), 1);
  second.reset();
  EXPECT_EQ(blas().get_threads(), 3);
}

TEST(Blas, WorksInAForkedChild) {
  const auto multiply = [] {
    const Sample<double> a(110, 110);
    const Sample<double> c(110, 110);
    gemm(a, a, c);
    EXPECT_LT(error_of_product<double>(a, a, c), 1e-13);
  };
  multiply();
  EXPECT_TRUE(test::Child(multiply).passed());
}

TEST(Blas, AnAbsentLibraryNamesItsPackage) {
  const auto find = [] { find_provider("BLAS", {"nothing"}, {"libabsent.so.0"}); };
  EXPECT_THAT(
      test::message_of(Error::Kind::environment, find),
      testing::AllOf(testing::HasSubstr("libabsent.so.0"), testing::HasSubstr("libopenblas0")));
}

}  // namespace
}  // namespace outboard::library
