#include "seismic/input/survey.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <utility>

#include "common/reject.hpp"
#include "common/text.hpp"
#include "seismic/solver/relaxation.hpp"
#include "seismic/solver/stencil.hpp"

namespace outboard::seismic {
namespace {

using app::plain;
using app::reject;
using std::numbers::pi;

constexpr double unbounded = std::numeric_limits<double>::infinity();

struct Range {
  double least = unbounded;
  double most = -unbounded;

  void add(double value) {
    least = std::min(least, value);  // in this order, NaN is passed over
    most = std::max(most, value);
  }
  [[nodiscard]] double size() const { return std::max(-least, most); }
  [[nodiscard]] std::string text() const { return range_text(least, most); }
};

/// Widens the speeds to take in those of the waves at one node.
void add_speeds(Speeds& speeds, const Index& shape, const Index& node, double slowest,
                double fastest) {
  speeds.slowest = std::min(speeds.slowest, slowest);
  speeds.fastest = std::max(speeds.fastest, fastest);
  for (const int axis : {x_axis, y_axis, z_axis}) {
    for (const int side : {0, 1}) {
      if (node[axis] != side * (shape[axis] - 1)) continue;
      speeds.slowest_on_face[axis][side] = std::min(speeds.slowest_on_face[axis][side], slowest);
      speeds.fastest_on_face[axis][side] = std::max(speeds.fastest_on_face[axis][side], fastest);
    }
  }
}

/// The phase speed of P waves over vp, where `across` is the squared sine of their angle from the
/// axis of symmetry.
double relative_speed(double epsilon, double delta, double across) {
  const double sum = 1 + 2 * epsilon * across;
  const double product = 2 * (epsilon - delta) * across * (1 - across);
  return std::sqrt((sum + std::sqrt(std::max(sum * sum - 4 * product, 0.0))) / 2);
}

class Survey {
 public:
  Survey(Medium& medium, const Job& job, int slabs)
      : medium_(medium), job_(job), slabs_(std::min<std::int64_t>(slabs, medium.shape[x_axis])) {}

  void anisotropy(Speeds& speeds) {
    for (const Property property : {Property::epsilon, Property::delta}) {
      check(
          property, [](double value) { return value > -0.5 && value <= 2; },
          "above -0.5 and at most 2, as a fraction and not in percent");
    }
    find_angle_unit();
    for_each_slab([&] { anisotropic_speeds(speeds); });
    speeds.stepping = speeds.fastest;
  }

  void elasticity(Speeds& speeds) {
    const auto is_not_negative = [](double value) { return value >= 0; };
    const Range vs = check(Property::vs, is_not_negative, "finite, and positive or zero");
    // No rock shears faster than 12 km/s, and no model's fastest is as slow as 12 m/s.
    medium_.units[Property::vs] = job_.speed_unit.value_or(vs.most <= 12 ? 1000 : 1);
    find_density_unit();
    if (job_.physics == Physics::viscoelastic) {
      check(
          Property::qp, [](double value) { return value >= least_quality; },
          "finite and at least 2");
      check(Property::qs, is_not_negative, "finite, and positive or zero");
    }
    for_each_slab([&] { elastic_speeds(speeds); });
  }

 private:
  template <class Action>
  void for_each_slab(const Action& action) {
    slab_ = medium_.nodes();
    for (std::int64_t slab = 0; slab < slabs_; ++slab) {
      slab_.first[x_axis] = medium_.shape[x_axis] * slab / slabs_;
      slab_.end[x_axis] = medium_.shape[x_axis] * (slab + 1) / slabs_;
      action();
    }
  }

  /// The present slab, and so many nodes around it.
  [[nodiscard]] Volume read(Property property, std::int64_t margin = 0) const {
    return medium_.read(property, medium_.nodes().nearest_part(slab_.widened(margin)));
  }

  void anisotropic_speeds(Speeds& speeds) const {
    const Volume epsilon = read(Property::epsilon), delta = read(Property::delta);
    if (const auto node = find([&](const Index& at) { return delta[at] > epsilon[at] + 1e-6; })) {
      reject(place(Property::delta),
             "delta is {} and epsilon {} at {}, but without shear waves the equations are unstable "
             "where delta exceeds epsilon. Lower delta to epsilon there.",
             plain(delta[*node], 6), plain(epsilon[*node], 6), where(*node));
    }
    const Volume vp = read(Property::vp);
    for_each_node(slab_, [&](const Index& at) {
      const double across = std::sqrt(1 + 2 * epsilon[at]);
      const double oblique = relative_speed(epsilon[at], delta[at], 0.4);
      add_speeds(speeds, medium_.shape, at, vp[at] * std::min({1.0, across, oblique}),
                 vp[at] * std::max(1.0, across));
    });
  }

  void elastic_speeds(Speeds& speeds) {
    Volume vp = read(Property::vp);
    const Volume vs = shear_speeds(vp);
    const Volume density = read(Property::density, std::ssize(weights_));
    if (job_.physics == Physics::viscoelastic) attenuation(vp, vs);
    for_each_node(slab_, [&](const Index& at) {
      add_speeds(speeds, medium_.shape, at, vs[at] > 0 ? vs[at] : vp[at], vp[at]);
      if (vs[at] > 0 && at[z_axis] == 0) speeds.solid_top = true;
      speeds.stepping = std::max(speeds.stepping, vp[at] * contrast(density, at));
    });
  }

  [[nodiscard]] const std::string& place(Property property) const {
    return medium_.models.at(property).place;
  }
  [[nodiscard]] std::string where(const Index& node) const {
    Point point{};
    for (const int axis : axes_of(job_.rank))
      point[axis] = static_cast<double>(node[axis]) * job_.spacing[axis];
    return fmt::format("index {}, which is at {}", index_text(node, job_.rank),
                       point_text(point, job_.rank));
  }

  template <class Predicate>
  [[nodiscard]] std::optional<Index> find(const Predicate& holds) const {
    std::optional<Index> first;
    for_each_node(slab_, [&](const Index& node) {
      if (!first && holds(node)) first = node;
    });
    return first;
  }

  /// The range of a property's values as they are given, which must all be finite and obey a rule.
  Range check(Property property, bool (*obeys)(double), std::string_view rule) const {
    const Model& model = medium_.models.at(property);
    Range range;
    std::optional<std::pair<Index, double>> first_wrong;
    model.read([&](const ModelLine& line) {
      for (std::int64_t i = 0; i < std::ssize(line.values); ++i) {
        const double value = static_cast<float>(line.values[i]);
        range.add(value);
        if (std::isfinite(value) && obeys(value)) continue;
        const Index node = shifted(line.first, line.axis, i);
        if (!first_wrong || node < first_wrong->first) first_wrong = {node, value};
      }
    });
    if (!first_wrong) return range;
    reject(model.place, "{} must be {}, but the value at index {} is {}; {}.{}", name_of(property),
           rule, index_text(first_wrong->first, job_.rank), plain(first_wrong->second, 6),
           range.text(), model.advice);
  }

  void find_angle_unit() {
    double largest = 0;
    Property culprit = Property::theta;
    for (const Property angle : {Property::theta, Property::phi}) {
      if (!medium_.models.contains(angle)) continue;
      const Range range = check(
          angle, [](double value) { return std::abs(value) <= 360; }, "within 360 degrees of zero");
      if (const double size = range.size(); size > largest) {
        largest = size;
        culprit = angle;
      }
    }
    const bool may_be_radians = largest <= 2 * pi + 1e-2;
    if (!job_.angle_unit && largest > 0 && may_be_radians) {
      reject(place(culprit),
             R"(the largest angle is {}, which could be degrees or radians. Add angle_units = )"
             R"("degrees" or angle_units = "radians" to [model].)",
             plain(largest, 6));
    }
    if (job_.angle_unit == 1 && !may_be_radians) {
      reject(job_.place("model.angle_units"), "{} reaches {}, which is too large for radians.",
             name_of(culprit), plain(largest, 6));
    }
    medium_.units[Property::theta] = medium_.units[Property::phi] =
        job_.angle_unit.value_or(pi / 180);
  }

  [[nodiscard]] Volume shear_speeds(const Volume& vp) const {
    Volume vs = read(Property::vs);
    const double limit = std::sqrt(0.75);
    if (const auto node = find([&](const Index& at) { return vs[at] >= limit * vp[at]; })) {
      reject(place(Property::vs),
             "vs is {} m/s and vp {} m/s at {}. No material has vs above {} times vp, since its "
             "bulk modulus would be negative.",
             plain(vs[*node], 6), plain(vp[*node], 6), where(*node), plain(limit, 3));
    }
    return vs;
  }

  void find_density_unit() {
    constexpr double lightest_usual = 100, heaviest = 25'000;  // kg/m³
    const Range range =
        check(Property::density, [](double value) { return value > 0; }, "positive and finite");
    const double unit = job_.density_unit.value_or(range.most * 1000 <= heaviest ? 1000 : 1);
    if (job_.density_unit && (range.most * unit > heaviest || range.least * unit < 1e-3)) {
      reject(job_.place("model.density_units"), "in {}, {}, which no material has in {}.",
             place(Property::density), range.text(), unit == 1 ? "kg/m3" : "g/cm3");
    }
    if (!job_.density_unit &&
        (range.most * unit > heaviest || range.least * unit < 0.999 * lightest_usual)) {
      reject(place(Property::density),
             R"({}, which is not clearly kg/m3 or g/cm3. If they are right, add density_units = )"
             R"("kg/m3" or density_units = "g/cm3" to [model].)",
             range.text());
    }
    medium_.units[Property::density] = unit;
  }

  /// Raises `vp` to the speed of the shortest waves.
  void attenuation(Volume& vp, const Volume& vs) {
    const Volume qp = read(Property::qp), qs = read(Property::qs);
    if (const auto node =
            find([&](const Index& at) { return vs[at] > 0 && qs[at] < least_quality; })) {
      reject(place(Property::qs), "qs must be at least 2 in a solid, but is {} at {}.",
             plain(qs[*node], 6), where(*node));
    }
    const auto gains = [&](const Index& at) {
      return vs[at] > 0 && 4 * vs[at] * vs[at] / qs[at] > 3.001 * vp[at] * vp[at] / qp[at];
    };
    if (const auto node = find(gains); node && !has_warned_) {
      has_warned_ = true;
      medium_.warnings.push_back(fmt::format(
          "{}: qp is {} and qs {} at {}, so compression there gains energy. In a real material, qp "
          "is at most 3/4 (vp/vs)^2 qs, which is {}.",
          place(Property::qp), plain(qp[*node], 6), plain(qs[*node], 6), where(*node),
          plain(0.75 * std::pow(vp[*node] / vs[*node], 2) * qs[*node], 3)));
    }
    for (std::size_t i = 0; i < vp.values.size(); ++i)
      vp.values[i] *= static_cast<float>(std::sqrt(relaxation_for(qp.values[i]).unrelaxed));
  }

  /// A node's stiffness acts on its neighbours' mass, so beside lighter ones it rings this many
  /// times faster than its own speed says.
  [[nodiscard]] double contrast(const Volume& density, const Index& node) const {
    double lightness = 0, total = 0;
    for (const int axis : axes_of(job_.rank)) {
      for (std::int64_t k = 0; k < std::ssize(weights_); ++k) {
        const double weight = std::abs(weights_[k]) / (job_.spacing[axis] * job_.spacing[axis]);
        for (const std::int64_t side : {-1, 1}) {
          lightness += 2 * weight /
                       (density[shifted(node, axis, side * k)] +
                        density[shifted(node, axis, side * (k + 1))]);
          total += weight;
        }
      }
    }
    return std::sqrt(std::max(density[node] * lightness / total, 1.0));
  }

  Medium& medium_;
  const Job& job_;
  std::int64_t slabs_;
  Box slab_;
  bool has_warned_ = false;
  std::vector<double> weights_ = staggered_difference(job_.order);
};

}  // namespace

Speeds survey_medium(Medium& medium, const Job& job, int slabs) {
  Speeds speeds = survey_speeds(medium.models.at(Property::vp), job);
  medium.units[Property::vp] = speeds.unit;
  if (job.physics == Physics::tti) Survey(medium, job, slabs).anisotropy(speeds);
  if (is_elastic(job.physics)) Survey(medium, job, slabs).elasticity(speeds);
  return speeds;
}

}  // namespace outboard::seismic
