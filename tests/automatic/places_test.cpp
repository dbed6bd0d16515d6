// Where "auto" puts the work of each door, and where that leaves the data.

#include <gmock/gmock.h>

#include <cmath>

#include "automatic/tempting.hpp"
#include "gpu/traffic.hpp"
#include "outboard/array.hpp"
#include "outboard/pde.hpp"
#include "outboard/runtime.hpp"

namespace outboard::test {
namespace {

using testing::Each;
using testing::FloatNear;
using testing::MatchesRegex;

constexpr std::size_t list_length = 20'000;

template <class T = float>
Array filled(T value, std::size_t count = list_length) {
  return Array(std::vector<T>(count, value));
}

auto is_all(double value) { return Each(FloatNear(static_cast<float>(value), 1e-5F)); }

struct Growth {
  explicit Growth(std::int64_t side, DType dtype = DType::float32)
      : grid({.shape = {side, side}, .dtype = dtype}) {}
  std::string run(const std::string& device = "") const {
    return op.apply({.time_M = 9, .device = device}).device;
  }

  pde::Grid grid;
  pde::TimeFunction u{"u", grid};
  pde::Operator op{{pde::Eq(u.forward(), u + 1)}};
};

Array wave(const Array& x) { return sin(x) + cos(x); }
const double wave_of_one = std::sin(1) + std::cos(1);

TEST(Places, SmallWorkStaysOnTheCpu) {
  const Tempting tempting;
  EXPECT_EQ(Growth(8).run(), "cpu");
  EXPECT_EQ(jit(wave)(filled(1.0F, 100)).device(), "cpu");
  EXPECT_EQ(wave(filled(1.0F, 100)).device(), "cpu");
  EXPECT_EQ(tempting.scope.statistics().launches, 0);
}

TEST(Places, ResultsStayAndEvenSmallWorkFollowsThem) {
  const Tempting tempting;
  Array x = jit(wave)(filled(1.0F));
  EXPECT_EQ(x.device(), "strict:0");
  const Growth growth(64);
  EXPECT_EQ(growth.run(), "strict:0");
  const Traffic traffic = traffic_of([&] {
    x[0] = 5;
    x = x * 2;
    EXPECT_EQ(x.device(), "strict:0");
    EXPECT_EQ(jit([](const Array& a) { return Array(a[0]) + 1; })(x).item<float>(), 11);
    EXPECT_EQ(growth.op.apply({.time_M = 1}).device, "strict:0");
  });
  EXPECT_LE(traffic.up + traffic.down, 64);
  EXPECT_THAT(Array(x[Slice(1, {})]).to_vector<float>(), is_all(2 * wave_of_one));
  EXPECT_EQ(x.device(), "cpu");
  EXPECT_EQ(growth.u.data()(0, 5, 5), 12);
}

TEST(Places, ANamedDeviceIsForced) {
  const Tempting tempting;
  EXPECT_EQ(Growth(64).run("cpu"), "cpu");
  EXPECT_EQ(jit(wave, {.device = "cpu"})(filled(1.0F)).device(), "cpu");
  EXPECT_THAT(wave(to_device(filled(1.0F), "cpu")).to_vector<float>(), is_all(wave_of_one));
  {
    const ScopedVariable device("OUTBOARD_DEVICE", "cpu");
    EXPECT_EQ(Growth(64).run(), "cpu");
    EXPECT_THAT(wave(jit(wave)(filled(0.0F))).to_vector<float>(), is_all(wave_of_one));
    EXPECT_EQ(tempting.scope.statistics().launches, 0);
    EXPECT_EQ(Growth(64).run("auto"), "strict:0");
    EXPECT_THAT(jit(wave, {.device = "auto"})(filled(1.0F)).to_vector<float>(),
                is_all(wave_of_one));
  }
}

TEST(Places, OnlyTheChosenDeviceCompiles) {
  const Tempting tempting;
  const Array x = filled(1.0F);
  EXPECT_EQ(compilations_in([&] { jit([](const Array& a) { return tan(a); })(x); }), 1);
  EXPECT_EQ(tempting.scope.statistics().launches, 1);
}

TEST(Places, ADeviceWithoutFloat64GetsNone) {
  const Tempting tempting(strict::no_float64);
  EXPECT_EQ(standard_error_of([&] {
              EXPECT_EQ(Growth(64, DType::float64).run(), "cpu");
              EXPECT_EQ(jit(wave)(filled(1.0)).device(), "cpu");
              const Array narrow = wave(filled(0.0F));
              EXPECT_EQ(narrow.device(), tempting.scope.name());
              EXPECT_EQ((narrow + filled(1.0)).device(), "cpu");
            }),
            "");
}

TEST(Places, ADeviceGetsNothingThatHasNoRoom) {
  const Tempting tempting(strict::small);
  const auto with_temporary =
      jit([](const Array& x) { return sum(sort(Array(x[{Slice(), newaxis}]) * x), {.axis = 0}); });
  EXPECT_EQ(standard_error_of([&] {
              EXPECT_EQ(Growth(400).run(), "cpu");
              EXPECT_EQ(wave(filled(1.0F, 200'000)).device(), "cpu");
              EXPECT_EQ(with_temporary(filled(1.0F, 600)).device(), "cpu");
              EXPECT_EQ(Growth(64).run(), tempting.scope.name());
            }),
            "");
}

TEST(Places, WithNoRoomForACopyTheValuesAreKeptOnTheHost) {
  const Tempting tempting(strict::small);
  const Growth growth(256);
  ASSERT_EQ(growth.run(), tempting.scope.name());
  tempting.scope.fail(strict::Step::execution, 5);
  EXPECT_EQ(count_of("warning", standard_error_of([&] { EXPECT_EQ(growth.run(), "cpu"); })), 1);
  EXPECT_EQ(growth.u.data()(0, 5, 5), 20);
}

TEST(Places, ArraysThatWereLeftOnTwoDevicesCombine) {
  const auto left_on = [](int device) {
    const Tempting tempting(device);
    Array x = jit(wave)(filled(1.0F));
    EXPECT_EQ(x.device(), tempting.scope.name());
    return x;
  };
  const auto add = [](const Array& a, const Array& b) { return a + b; };
  const auto expect_twice = [](const Array& sum) {
    EXPECT_THAT(sum.to_vector<float>(), is_all(2 * wave_of_one));
  };
  expect_twice(add(left_on(0), left_on(strict::no_float64)));
  expect_twice(jit(add)(left_on(0), left_on(strict::no_float64)));
}

TEST(Places, EachDecisionHasOneLine) {
  const Tempting tempting;
  const ScopedVariable log("OUTBOARD_LOG", "placement");
  const Array x = filled(1.0F);
  EXPECT_THAT(
      standard_error_of([&] {
        Growth(64).run();
        Growth(8).run("cpu");
        std::ignore = (wave(jit(wave)(x)) * 2).device();
      }),
      MatchesRegex("outboard: operator 64x64 -> strict:0 \\(cpu [^\n]*, strict:0 [^\n]*\\)\n"
                   "outboard: operator 8x8 -> cpu\n"
                   "outboard: jit 20000 -> strict:0 \\([^\n]*\\)\n"
                   "outboard: arrays 20000 -> strict:0 \\([^\n]*\\)\n"));
}

}  // namespace
}  // namespace outboard::test
