#include "device/cpu/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "device/cpu/host.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::cpu {
namespace {

constexpr std::int64_t huge_page_bytes = 2 << 20;
/// Smaller blocks come from the heap.
constexpr std::int64_t least_mapped_bytes = 128 << 10;
/// For smaller blocks, finding out how much memory is free would cost more than allocating.
constexpr std::int64_t least_checked_bytes = 8 << 20;

std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

[[noreturn]] void refuse(std::int64_t bytes, std::string_view purpose, const MemoryStatus& memory) {
  fail(Error::Kind::memory, {},
       "{} needs {} of memory, but {} is free, out of {}.\n"
       "Use a smaller problem, or free some memory.",
       purpose, format_bytes(static_cast<double>(bytes)),
       format_bytes(static_cast<double>(memory.available_bytes)),
       format_bytes(static_cast<double>(memory.total_bytes)));
}

std::shared_ptr<std::byte> allocate_on_heap(std::int64_t bytes) {
  const std::int64_t size = round_up(std::max<std::int64_t>(bytes, 1), alignment_bytes);
  void* block = std::aligned_alloc(alignment_bytes, size);
  if (block == nullptr) return nullptr;
  std::memset(block, 0, size);
  return {static_cast<std::byte*>(block), [](std::byte* first) { std::free(first); }};
}

/// Arrays that are swept together must not compete for the same cache sets. An odd step visits
/// each of a first-level cache's 64 sets before it repeats one.
std::int64_t next_offset() {
  constexpr std::int64_t sets = 64;
  constexpr std::int64_t step_lines = 37;
  static std::atomic<std::int64_t> blocks = 0;
  return blocks++ % sets * step_lines * alignment_bytes;
}

/// Takes the page faults now, and puts each page near the thread that is likely to use it.
void touch(std::byte* base, std::int64_t begin, std::int64_t end) {
  const std::int64_t page = getpagesize();
  const std::int64_t chunks = round_up(end, huge_page_bytes) / huge_page_bytes;
#pragma omp parallel for schedule(static) num_threads(chunks > 1 ? thread_count() : 1)
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
    const std::int64_t first = std::max(begin / page * page, chunk * huge_page_bytes);
    const std::int64_t last = std::min(end, (chunk + 1) * huge_page_bytes);
    for (std::int64_t at = first; at < last; at += page) base[at] = std::byte{0};
  }
}

std::shared_ptr<std::byte> allocate_pages(std::int64_t bytes) {
  const std::int64_t offset = next_offset();
  const std::int64_t end = round_up(offset + bytes, getpagesize());
  const bool huge = end >= huge_page_bytes;
  const std::size_t length = end + (huge ? huge_page_bytes : 0);
  void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const std::shared_ptr<void> owner(mapping, [length](void* first) { munmap(first, length); });

  void* base = mapping;
  if (huge) {
    std::size_t space = length;
    std::align(huge_page_bytes, end, base, space);
    // The advice stops at the block's end, so that a partial huge page wastes nothing.
    madvise(base, end, MADV_HUGEPAGE);
  }
  touch(static_cast<std::byte*>(base), offset, end);
  return {owner, static_cast<std::byte*>(base) + offset};
}

}  // namespace

std::shared_ptr<std::byte> allocate(std::int64_t bytes, std::string_view purpose) {
  require(bytes >= 0, "a block's size cannot be negative");
  if (bytes >= least_checked_bytes) {
    // Linux would grant the block, and kill the process when it touched the pages.
    const MemoryStatus memory = memory_status();
    if (bytes > memory.available_bytes) refuse(bytes, purpose, memory);
  }
  auto block = bytes < least_mapped_bytes ? allocate_on_heap(bytes) : allocate_pages(bytes);
  if (!block) refuse(bytes, purpose, memory_status());
  return block;
}

}  // namespace outboard::cpu
