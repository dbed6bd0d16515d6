#include "seismic/solver/echo.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "seismic/solver/domain.hpp"

namespace outboard::seismic {
namespace {

using std::numbers::pi;

struct Face {
  int axis = x_axis;
  double position = 0;
  double thickness = 0;  ///< Of its edge, in metres.
  double speed = 0;
  bool ghosted = false;  ///< Whether its echo competes with a direct wave and a ghost alone.
};

/// A fit to what an edge returns of a wave, given the wavelengths across the edge that it sees.
double reflection(double wavelengths) {
  return std::min(0.035 * std::exp(-1.4 * (wavelengths - 2.4)), 0.7 / (1 + 2 * wavelengths));
}

double echo_from(const Face& face, const Point& source, const Point& receiver, const Job& job) {
  Point apart{};
  for (const int axis : axes_of(job.rank)) apart[axis] = receiver[axis] - source[axis];
  const double direct = std::hypot(apart[0], apart[1], apart[2]);
  apart[face.axis] = 0;
  const double along = std::hypot(apart[0], apart[1], apart[2]);
  const double to_face =
      std::abs(source[face.axis] - face.position) + std::abs(receiver[face.axis] - face.position);
  const double arrival = std::hypot(along, to_face + face.thickness / 3) / face.speed;
  if (arrival + 1 / job.frequency > job.duration) return 0;

  const double path = std::hypot(along, to_face + 2 * face.thickness);
  const double cosine = (to_face + 2 * face.thickness) / path;
  const double wavelength = face.speed / job.frequency;
  const double wavelengths = cosine * face.thickness / wavelength;
  const double spreading = std::pow(direct / path, (job.rank - 1) / 2.0);
  if (!face.ghosted) return reflection(wavelengths) * spreading;

  // A ghost takes the difference of a wave and itself a little later, which favours short waves.
  constexpr double shortening = 1.5;
  const auto ghost = [&](double lag) {
    return std::min(2 * pi * shortening * lag / wavelength, std::numbers::sqrt2);
  };
  const double lag = std::hypot(along, source[z_axis] + receiver[z_axis]) - direct;
  if (lag <= 0) return 0;
  const double from_widening = 1.2e-3 / std::pow(wavelengths * cosine * cosine, 2);
  return (reflection(shortening * wavelengths) + from_widening) * spreading *
         ghost(2 * source[z_axis] * cosine) * ghost(2 * receiver[z_axis] * cosine) / ghost(lag);
}

/// Up to `most` indices below `count`, with the first and the last.
std::vector<std::int64_t> even_choice(std::int64_t count, std::int64_t most) {
  const std::int64_t chosen = std::min(count, most);
  std::vector<std::int64_t> indices(chosen);
  for (std::int64_t i = 1; i < chosen; ++i) indices[i] = i * (count - 1) / (chosen - 1);
  return indices;
}

}  // namespace

Echo estimate_echo(const Job& job, const Index& model_shape, const Speeds& speeds,
                   std::int64_t cells) {
  // In any other model, true reflections are far stronger than the direct wave and its ghost.
  const bool uniform = speeds.fastest < 1.05 * speeds.slowest;
  std::vector<Face> faces;
  for (const int axis : axes_of(job.rank)) {
    const bool under_surface = axis == z_axis && job.free_surface;
    for (int side = under_surface ? 1 : 0; side < 2; ++side) {
      const double spacing = job.spacing[axis];
      faces.push_back({.axis = axis,
                       .position = static_cast<double>(side * (model_shape[axis] - 1)) * spacing,
                       .thickness = make_edge(job, speeds, axis, side, cells).thickness() * spacing,
                       .speed = speeds.slowest_p_on_face[axis][side],
                       .ghosted = under_surface && uniform});
    }
  }

  Echo worst;
  for (const std::int64_t source : even_choice(std::ssize(job.sources.points), 16)) {
    for (const std::int64_t receiver : even_choice(std::ssize(job.receivers.points), 128)) {
      double power = 0;
      for (const Face& face : faces) {
        power += std::pow(
            echo_from(face, job.sources.points[source], job.receivers.points[receiver], job), 2);
      }
      if (std::sqrt(power) > worst.size) worst = {std::sqrt(power), source, receiver};
    }
  }
  return worst;
}

}  // namespace outboard::seismic
