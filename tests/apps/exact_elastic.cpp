#include "exact_elastic.hpp"

#include <cmath>
#include <complex>
#include <functional>
#include <numbers>

// Waves vary as exp(i w t). Frequencies lie a little below the real axis, clear of the poles.

namespace outboard::seismic {
namespace {

using std::numbers::pi;
using Complex = std::complex<double>;
constexpr Complex i{0, 1};

double value_of(const Job& job, Property property) {
  return std::get<std::vector<Layer>>(job.properties.at(property))[0].value;
}

/// Of a standard linear solid with the job's speed and quality at the wavelet's peak.
Complex speed_of(const Job& job, Property speed, Property quality, Complex w) {
  if (job.physics == Physics::elastic) return value_of(job, speed);
  const auto root_of_modulus = [&](Complex ratio) {
    return std::sqrt(1.0 + 2 / (value_of(job, quality) - 1) * i * ratio / (1.0 + i * ratio));
  };
  return value_of(job, speed) * (1.0 / root_of_modulus(1)).real() *
         root_of_modulus(w / (2 * pi * job.frequency));
}

struct Material {
  Complex vp, vs;
  double density = 0;
};

using Response = std::function<Complex(const Material&, Complex w, const Point& receiver)>;

Gather synthesise(const Job& job, const Response& response) {
  Gather gather{.receivers = job.receivers.points,
                .values = std::vector<float>(job.samples() * job.receivers.points.size())};
  const double period = 3 * job.duration;
  for (int n = 0; n < 4 * job.frequency * period; ++n) {
    const Complex w = (2 * pi * (n + 0.5) - 6.0 * i) / period;
    const Complex ratio = w / (2 * pi * job.frequency);
    const Complex ricker = 2 / std::sqrt(pi) / job.frequency * ratio * ratio *
                           std::exp(-ratio * ratio - i * w / job.frequency);
    const Material material{speed_of(job, Property::vp, Property::qp, w),
                            speed_of(job, Property::vs, Property::qs, w),
                            value_of(job, Property::density)};
    for (std::int64_t trace = 0; trace < gather.traces(); ++trace) {
      const Complex size = 2 / period * ricker * response(material, w, gather.receivers[trace]);
      for (std::int64_t k = 0; k < job.samples(); ++k) {
        gather.values[k * gather.traces() + trace] += static_cast<float>(
            (size * std::exp(i * w * (static_cast<double>(k) * job.sample))).real());
      }
    }
  }
  return gather;
}

/// Helmholtz's Green's function.
Complex green(int rank, Complex k, const Point& apart) {
  const double r = std::hypot(apart[0], apart[1], apart[2]);
  if (rank == 3) return std::exp(-i * k * r) / (4 * pi * r);
  Complex sum = 0;  // K0(ikr), by its integral
  for (int n = 0; n < 100; ++n) {
    const double u = (n + 0.5) * 0.05;
    sum += 0.1 * std::exp(-u * u) / std::sqrt(u * u + 2.0 * i * k * r);
  }
  return std::exp(-i * k * r) * sum / (2 * pi);
}

using Field = std::function<Complex(const Point&)>;

Field slope(const Field& field, const Point& direction) {
  return [=](const Point& at) {
    const auto moved = [&](double by) {
      return Point{at[0] + by * direction[0], at[1] + by * direction[1], at[2] + by * direction[2]};
    };
    return (field(moved(0.05)) - field(moved(-0.05))) / 0.1;
  };
}

}  // namespace

Gather exact_in_whole_space(const Job& job, Component component) {
  return synthesise(job, [&](const Material& m, Complex w, const Point& receiver) {
    const Point& source = job.sources.points[0];
    const Point apart{receiver[0] - source[0], receiver[1] - source[1], receiver[2] - source[2]};
    const Field p_wave = [&](const Point& at) { return green(job.rank, w / m.vp, at); };
    const Field s_wave = [&](const Point& at) { return green(job.rank, w / m.vs, at); };
    const Complex bulk = m.density * (m.vp * m.vp - (2 - 2.0 / job.rank) * m.vs * m.vs);
    const Complex moment = -std::pow(value_of(job, Property::vp), 2) / (w * w);
    const Complex p_modulus = m.density * m.vp * m.vp;
    if (component == Component::pressure) {
      return -bulk / p_modulus *
             (job.force ? slope(p_wave, *job.force)(apart)
                        : moment * w * w / (m.vp * m.vp) * p_wave(apart));
    }
    Point sensor{};
    sensor[static_cast<int>(component)] = 1;
    if (!job.force) return -i * w * moment / p_modulus * slope(p_wave, sensor)(apart);
    const Field both = [&](const Point& at) { return s_wave(at) - p_wave(at); };
    return i / (w * m.density) *
           (w * w / (m.vs * m.vs) * s_wave(apart) * (*job.force)[static_cast<int>(component)] +
            slope(slope(both, sensor), *job.force)(apart));
  });
}

Gather exact_in_half_space(const Job& job, Component component) {
  return synthesise(job, [&](const Material& m, Complex w, const Point& receiver) {
    const double x = receiver[x_axis] - job.sources.points[0][x_axis], z = receiver[z_axis];
    const double step = 2 * pi / (3 * job.duration * std::abs(m.vp));
    const double last = 24 * pi * job.frequency / std::abs(m.vs);
    Complex sum = 0;
    for (int n = 0; n * step < last; ++n) {
      const double k = (n + 0.5) * step;
      const Complex p = std::sqrt(k * k - w * w / (m.vp * m.vp));
      const Complex s = std::sqrt(k * k - w * w / (m.vs * m.vs));
      const Complex both = k * k + s * s;
      const Complex rayleigh = both * both - 4 * k * k * p * s;
      const Complex p_wave = both * std::exp(-p * z), s_wave = 2.0 * std::exp(-s * z);
      sum += std::exp(-std::pow(1.4 * k / last, 8)) / rayleigh *
             (component == Component::vz ? p * (p_wave - k * k * s_wave) * std::cos(k * x)
                                         : k * (p_wave - p * s * s_wave) * std::sin(k * x));
    }
    return i * w * sum * step / (pi * m.density * m.vs * m.vs);
  });
}

}  // namespace outboard::seismic
