#include "seismic/input/speeds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/reject.hpp"
#include "common/text.hpp"

namespace outboard::seismic {
namespace {

using app::plain;
using app::reject;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// From loose soil to the mantle, in m/s. The span is under a thousandfold, so no model is within
/// it in both units.
constexpr double slowest_usual = 100, fastest_usual = 12'000;
/// No sound is this fast, and a run would take a thousand times the steps intended.
constexpr double fastest_possible = 100'000;

bool is_speed(double value) { return value > 0 && value < infinity; }

struct Faults {
  std::int64_t count = 0;
  Index first{};
  double first_value = 0;

  void add(const ModelLine& line) {
    for (std::size_t i = 0; i < line.values.size(); ++i) {
      if (is_speed(line.values[i]) || count++ > 0) continue;
      first = line.first;
      first[line.axis] += static_cast<std::int64_t>(i);
      first_value = line.values[i];
    }
  }
};

double find_unit(const Speeds& found, const Model& model, const Job& job) {
  if (job.speed_unit) {
    if (found.fastest * *job.speed_unit <= fastest_possible) return *job.speed_unit;
    reject(job.place("model.units"), "in {}, {}, which is too fast for {}.{}", model.place,
           range_text(found.slowest, found.fastest), *job.speed_unit == 1 ? "m/s" : "km/s",
           model.advice);
  }
  for (const double unit : {1, 1000}) {
    // The margin lets 0.1 pass after rounding to half precision.
    if (found.slowest * unit >= 0.999 * slowest_usual && found.fastest * unit <= fastest_usual)
      return unit;
  }
  reject(model.place,
         R"({}, which is not clearly m/s or km/s. If they are right, add units = "m/s" )"
         R"(or units = "km/s" to [model].{})",
         range_text(found.slowest, found.fastest), model.advice);
}

}  // namespace

std::string range_text(double least, double most) {
  if (least > most) return "no value is a number";
  return fmt::format("the values range from {} to {}", plain(least, 6), plain(most, 6));
}

Speeds survey_speeds(const Model& model, const Job& job) {
  Speeds found{.slowest = infinity, .fastest = -infinity};
  for (auto& faces : found.slowest_on_face) faces.fill(infinity);
  Faults faults;
  model.read([&](const ModelLine& line) {
    double slowest = infinity, fastest = -infinity;
    for (const double value : line.values) {
      slowest = std::min(slowest, value);  // in this order, NaN is passed over
      fastest = std::max(fastest, value);
    }
    faults.add(line);
    found.slowest = std::min(found.slowest, slowest);
    found.fastest = std::max(found.fastest, fastest);
    for (const int axis : {x_axis, y_axis, z_axis}) {
      auto& [low, high] = found.slowest_on_face[axis];
      if (axis == line.axis) {
        low = std::min(low, line.values.front());
        high = std::min(high, line.values.back());
        continue;
      }
      if (line.first[axis] == 0) low = std::min(low, slowest);
      if (line.first[axis] == model.shape[axis] - 1) high = std::min(high, slowest);
    }
  });

  if (faults.count > 0) {
    reject(model.place,
           "speeds must be positive and finite, but the one at index {} is {}{}; {}.{}",
           index_text(faults.first, job.rank), plain(faults.first_value, 6),
           faults.count > 1 ? fmt::format(", the first of {} that are not", faults.count) : "",
           range_text(found.slowest, found.fastest), model.advice);
  }
  found.unit = find_unit(found, model, job);
  found.slowest *= found.unit;
  found.fastest *= found.unit;
  for (auto& faces : found.slowest_on_face) {
    for (double& speed : faces) speed *= found.unit;
  }
  found.stepping = found.fastest;
  found.slowest_p_on_face = found.slowest_on_face;
  return found;
}

}  // namespace outboard::seismic
