#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

// The memory of a kernel's temporaries and results. Blocks that are let go are kept for the next,
// since the heap costs more than a short array statement, and page faults more than a long one.

namespace outboard::cpu {

/// This much may be read, but not written, on either side of a block.
inline constexpr int block_slack_bytes = 128;

/// A block with any contents, aligned for any vector, and owned by the caller. Raises a memory
/// `Error` if there is no room.
void* take_block(std::int64_t bytes);
/// Ends the caller's ownership, on any thread. Takes null too.
void release_block(void* block) noexcept;
/// Adds an owner to a block that the caller owns.
std::shared_ptr<std::byte> share_block(void* block);
/// A new block, with the result as its only owner.
std::shared_ptr<std::byte> take_shared_block(std::int64_t bytes);

/// The bytes of the large blocks that are kept, and the most that there may be.
std::int64_t pooled_bytes();
std::int64_t pool_limit();
/// Gives those back to the operating system.
void empty_pool();

}  // namespace outboard::cpu
