#pragma once

#include <cstdint>
#include <string>

namespace outboard {

/// A plain description of a CPU. The defaults are a modest one, for tests and unknown hosts.
struct Machine {
  enum class Architecture : std::uint8_t { x86_64, aarch64, other };

  Architecture architecture = Architecture::other;
  std::string model;        ///< For people.
  std::string fingerprint;  ///< Differs between any two CPUs that `-march=native` tells apart.
  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  int cores = 1;                      ///< Physical cores that this process may run on.
  std::int64_t l1_bytes = 32 << 10;   ///< Data cache of one core.
  std::int64_t l2_bytes = 512 << 10;  ///< One core's share.
  std::int64_t l3_bytes = 4 << 20;    ///< All last-level caches that serve `cores`, added up.
};

}  // namespace outboard
