#include "pde/values.hpp"

#include <algorithm>
#include <cmath>

namespace outboard::test {

Values values_of(const pde::Function& field) {
  if (field.dtype() == DType::float64) return field.data<double>().to_vector();
  if (field.dtype() == DType::int32) {
    const std::vector<std::int32_t> values = field.data<std::int32_t>().to_vector();
    return {values.begin(), values.end()};
  }
  const std::vector<float> values = field.data().to_vector();
  return {values.begin(), values.end()};
}

void assign(const pde::Function& field, const Values& values) {
  if (field.dtype() == DType::float64) return field.data<double>().assign(values);
  if (field.dtype() == DType::int32) {
    return field.data<std::int32_t>().assign(
        std::vector<std::int32_t>(values.begin(), values.end()));
  }
  field.data().assign(std::vector<float>(values.begin(), values.end()));
}

double relative_error(const Values& got, const Values& expected, double least_scale) {
  if (got.size() != expected.size()) return INFINITY;
  double error = 0;
  double scale = least_scale;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (!std::isfinite(got[i] - expected[i])) return INFINITY;
    error = std::max(error, std::abs(got[i] - expected[i]));
    scale = std::max(scale, std::abs(expected[i]));
  }
  return error / scale;
}

void Random::fill(const pde::Function& field, double low, double high) {
  Values values = values_of(field);
  for (double& value : values) value = real(low, high);
  assign(field, values);
}

std::vector<Values> Random::points(const pde::Grid& grid, int count) {
  std::vector<Values> points;
  while (std::ssize(points) < count) {
    Values point;
    for (int axis = 0; axis < grid.dim(); ++axis) {
      const int last = static_cast<int>(grid.shape()[axis]) - 1;
      const double place =
          among(Values{0, 1.0 * last, 1.0 * between(0, last), real(0, last), real(0, last)});
      point.push_back(grid.origin()[axis] + place * grid.spacing()[axis]);
    }
    points.push_back(!points.empty() && one_in(8) ? among(points) : point);
  }
  return points;
}

}  // namespace outboard::test
