#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace outboard::cpu {

/// Every allocation starts on a multiple of this, which is the widest vector and a cache line.
inline constexpr int alignment_bytes = 64;

/// Zeroed memory that never moves. Large blocks get huge pages, are first touched by all threads,
/// and start at differing cache sets. A block larger than the free memory raises a memory `Error`
/// that names `purpose`, such as `field "u"`.
std::shared_ptr<std::byte> allocate(std::int64_t bytes, std::string_view purpose);

}  // namespace outboard::cpu
