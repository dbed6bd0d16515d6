#include "device/cpu/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "device/cpu/host.hpp"
#include "device/cpu/pages.hpp"
#include "device/cpu/pool.hpp"
#include "support/error.hpp"

namespace outboard::cpu {
namespace {

std::shared_ptr<std::byte> allocate_on_heap(std::int64_t bytes) {
  const std::int64_t size = round_up(std::max<std::int64_t>(bytes, 1), alignment_bytes);
  void* block = std::aligned_alloc(alignment_bytes, size);
  if (block == nullptr) return nullptr;
  std::memset(block, 0, size);
  return {static_cast<std::byte*>(block), [](std::byte* first) { std::free(first); }};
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

std::shared_ptr<std::byte> allocate_pages(std::int64_t bytes, std::string_view purpose) {
  const std::int64_t offset = next_stagger();
  const std::int64_t end = round_up(offset + bytes, getpagesize());
  empty_pool();
  const std::shared_ptr<std::byte> owner(map_pages(end, purpose),
                                         [end](std::byte* first) { munmap(first, end); });
  touch(owner.get(), offset, end);
  return {owner, owner.get() + offset};
}

}  // namespace

std::shared_ptr<std::byte> allocate(std::int64_t bytes, std::string_view purpose) {
  require(bytes >= 0, "a block's size cannot be negative");
  if (bytes > std::numeric_limits<std::int64_t>::max() / 2) refuse_block(bytes, purpose);
  auto block =
      bytes < least_mapped_bytes ? allocate_on_heap(bytes) : allocate_pages(bytes, purpose);
  if (!block) refuse_block(bytes, purpose);
  return block;
}

}  // namespace outboard::cpu
