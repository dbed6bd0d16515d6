#include <gmock/gmock.h>

#include "outboard/array.hpp"

namespace outboard {
namespace {

using testing::ElementsAre;

TEST(Grad, GoesBackThroughALoop) {
  const auto power = [](const Array& x, const Array& scale, const Array& count) {
    Array product = x * scale;
    repeat(1, count, [&](const Array& /*turn*/) { product = product * x; });
    return sum(product);
  };
  const Array x(std::vector{1.0, 2.0});
  EXPECT_THAT(grad(power)(x, 0.5, 4).to_vector<double>(), ElementsAre(2, 16));
  EXPECT_THAT(grad(power).program(x, 0.5, 4).optimize()(x, 0.5, 4).to_vector<double>(),
              ElementsAre(2, 16));
  const std::vector<Array> both = grad(power, {1, 0})(x, 0.5, 3);
  EXPECT_THAT(both[0].to_vector<double>(), ElementsAre(9));
  EXPECT_THAT(both[1].to_vector<double>(), ElementsAre(1.5, 6));
}

}  // namespace
}  // namespace outboard
