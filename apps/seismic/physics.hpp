#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace outboard::seismic {

// Each list of names is in the order of its enumeration, and spelled as in a job.

enum class Physics : std::uint8_t { acoustic, tti, elastic, viscoelastic };
inline constexpr std::array<std::string_view, 4> physics_names{"acoustic", "tti", "elastic",
                                                               "viscoelastic"};

/// What a model gives at each node.
enum class Property : std::uint8_t { vp, vs, density, epsilon, delta, theta, phi, qp, qs };
inline constexpr std::array<std::string_view, 9> property_names{
    "vp", "vs", "density", "epsilon", "delta", "theta", "phi", "qp", "qs"};

/// What a receiver records: a component of the particle velocity, by its axis, or the pressure.
enum class Component : std::uint8_t { vx, vy, vz, pressure };
inline constexpr std::array<std::string_view, 4> component_names{"vx", "vy", "vz", "pressure"};

inline std::string_view name_of(Physics physics) {
  return physics_names[static_cast<std::size_t>(physics)];
}
inline std::string_view name_of(Property property) {
  return property_names[static_cast<std::size_t>(property)];
}
inline std::string_view name_of(Component component) {
  return component_names[static_cast<std::size_t>(component)];
}

/// Whether the physics has velocities and stresses, which lie on staggered grids.
inline bool is_elastic(Physics physics) {
  return physics == Physics::elastic || physics == Physics::viscoelastic;
}

/// The simplest physics that has a property.
inline Physics physics_of(Property property) {
  using enum Physics;
  constexpr std::array simplest{acoustic, elastic, elastic,      tti,         tti,
                                tti,      tti,     viscoelastic, viscoelastic};
  return simplest[static_cast<std::size_t>(property)];
}

inline bool uses(Physics physics, Property property) {
  const Physics simplest = physics_of(property);
  return simplest == Physics::acoustic || simplest == physics ||
         (simplest == Physics::elastic && is_elastic(physics));
}

}  // namespace outboard::seismic
