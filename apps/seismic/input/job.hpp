#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "seismic/geometry.hpp"
#include "seismic/input/positions.hpp"
#include "seismic/physics.hpp"

namespace outboard::seismic {

/// The newest version of the job format. Every older one stays readable.
inline constexpr int job_version = 1;

/// A flat layer, from the depth `top` down to the next layer.
struct Layer {
  double top = 0;
  double value = 0;
};

/// Where a property of the model comes from. A single number is one layer.
using ModelSource = std::variant<std::filesystem::path, std::vector<Layer>>;

/// A job file, with each setting checked on its own. Lengths are in metres and times in seconds.
struct Job {
  int rank = 2;
  Physics physics = Physics::acoustic;
  std::map<Property, ModelSource> properties;
  std::optional<Index> shape;
  Point spacing{1, 1, 1};
  std::optional<double> speed_unit;    ///< In m/s.
  std::optional<double> density_unit;  ///< In kg/m³.
  std::optional<double> angle_unit;    ///< In radians.
  std::int64_t absorbing = 40;
  bool free_surface = false;

  double frequency = 0;
  Positions sources;
  std::optional<Point> force;  ///< A unit vector, or nothing for an explosion.
  Positions receivers;
  std::vector<Component> components{Component::pressure};

  double duration = 0;
  double sample = 0;

  int order = 8;
  std::filesystem::path folder;

  std::string file;
  std::map<std::string, std::int64_t> lines;  ///< Of each key given, such as "model.vp".

  /// Where a setting is, for messages: "job.toml:2: model.vp".
  [[nodiscard]] std::string place(const std::string& key) const;
  /// Samples in a trace, from time 0 to the last one within `duration`.
  [[nodiscard]] std::int64_t samples() const;
};

/// Reads a job and the position files that it names, but not its model.
Job read_job(const std::filesystem::path& path);

}  // namespace outboard::seismic
