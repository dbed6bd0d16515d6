#include "device/cpu/pages.hpp"

#include <sys/mman.h>

#include <atomic>

#include "device/cpu/host.hpp"
#include "device/cpu/memory.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::cpu {

void refuse_block(std::int64_t bytes, std::string_view purpose) {
  const MemoryStatus memory = memory_status();
  fail(Error::Kind::memory, {},
       "{} needs {} of memory, but {} is free, out of {}.\n"
       "Use a smaller problem, or free some memory.",
       purpose, format_bytes(static_cast<double>(bytes)),
       format_bytes(static_cast<double>(memory.available_bytes)),
       format_bytes(static_cast<double>(memory.total_bytes)));
}

std::byte* map_pages(std::int64_t bytes, std::string_view purpose) {
  // Linux would grant the block, and kill the process when it touched the pages. For smaller
  // blocks, finding out how much memory is free would cost more than allocating.
  constexpr std::int64_t least_checked_bytes = 8 << 20;
  if (bytes >= least_checked_bytes && bytes > memory_status().available_bytes) {
    refuse_block(bytes, purpose);
  }
  const std::int64_t spare = bytes >= huge_page_bytes ? huge_page_bytes : 0;
  void* mapping =
      mmap(nullptr, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) refuse_block(bytes, purpose);
  auto* first = static_cast<std::byte*>(mapping);
  if (spare == 0) return first;
  const auto address = reinterpret_cast<std::intptr_t>(mapping);
  const std::int64_t before = round_up(address, huge_page_bytes) - address;
  if (before > 0) munmap(first, before);
  first += before;
  munmap(first + bytes, spare - before);
  madvise(first, bytes, MADV_HUGEPAGE);
  return first;
}

std::int64_t next_stagger() {
  // An odd step visits each of a first-level cache's sets before it repeats one.
  constexpr std::int64_t step_lines = 37;
  static std::atomic<std::int64_t> blocks = 0;
  return blocks++ * step_lines * alignment_bytes % stagger_bytes;
}

}  // namespace outboard::cpu
