#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// Memory straight from the operating system, for large blocks.

namespace outboard::cpu {

inline constexpr std::int64_t huge_page_bytes = 2 << 20;
/// Smaller blocks come from the heap.
inline constexpr std::int64_t least_mapped_bytes = 128 << 10;

constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

/// Raises the memory `Error` for a block that cannot be had.
[[noreturn]] void refuse_block(std::int64_t bytes, std::string_view purpose);

/// Whole pages of zeros, not yet touched, and huge ones where they fit. Any of them may be given
/// back with `munmap`. More than the free memory is refused.
std::byte* map_pages(std::int64_t bytes, std::string_view purpose);

/// How far into its first page the next block should start, so that arrays that are swept together
/// do not compete for the same cache sets. It is whole cache lines, and under `stagger_bytes`.
std::int64_t next_stagger();
inline constexpr std::int64_t stagger_bytes = 4096;

}  // namespace outboard::cpu
