#pragma once

#include <string_view>

#include "helpers/program.hpp"
#include "support/machine.hpp"

namespace outboard::test {

/// A wave equation of order 4 on a 3-D grid, with sources and receivers, in "f32" or "f64".
ir::Program shot(std::string_view type);
/// Sizes for it that leave remainders in every loop.
inline const Scalars shot_scalars{11, 9, 37, 7, 0.25};

inline const Machine avx512{.architecture = Machine::Architecture::x86_64,
                            .vector_bytes = 64,
                            .vector_registers = 32,
                            .has_fma = true};
inline const Machine avx2{
    .architecture = Machine::Architecture::x86_64, .vector_bytes = 32, .has_fma = true};
inline const Machine neon{
    .architecture = Machine::Architecture::aarch64, .vector_registers = 32, .has_fma = true};

}  // namespace outboard::test
