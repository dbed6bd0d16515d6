#include "device/cpu/pool.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

#include "device/cpu/host.hpp"
#include "device/cpu/memory.hpp"
#include "device/cpu/pages.hpp"
#include "support/lock.hpp"

namespace outboard::cpu {
namespace {

constexpr std::string_view purpose = "a temporary array";

struct Pages {
  std::byte* first = nullptr;
  std::int64_t bytes = 0;
};

/// Stands in the slack before its block.
struct Header {
  std::atomic<int> owners = 1;
  int size_class = 0;      ///< Of a small block,
  Header* next = nullptr;  ///< and the next one that is free.
  Pages pages{};           ///< Of a large block.
};
static_assert(sizeof(Header) <= block_slack_bytes);

Header* header_of(void* block) {
  return reinterpret_cast<Header*>(static_cast<std::byte*>(block) - block_slack_bytes);
}

/// Sizes of 4, 5, 6 and 7 cache lines, then twice those, and so on.
constexpr std::int64_t class_bytes(int size_class) {
  return std::int64_t{4 + size_class % 4} * alignment_bytes << (size_class / 4);
}

constexpr int class_of(std::int64_t bytes) {
  const auto lines = static_cast<unsigned>(std::max<std::int64_t>(bytes - 1, 0) / alignment_bytes);
  if (lines < 4) return 0;
  const int shift = static_cast<int>(std::bit_width(lines)) - 3;
  return 4 * shift + static_cast<int>(lines >> shift) - 3;
}

/// One thread's free small blocks. It has no destructor, as results may outlive any.
class SmallBlocks {
 public:
  Header* take(std::int64_t bytes) {
    const int size_class = class_of(bytes);
    if (Header* header = free_[size_class]) {
      free_[size_class] = header->next;
      room_ += class_bytes(size_class);
      header->owners.store(1, std::memory_order_relaxed);
      return header;
    }
    void* memory = std::aligned_alloc(alignment_bytes, class_bytes(size_class));
    if (memory == nullptr) refuse_block(bytes, purpose);
    return new (memory) Header{.size_class = size_class};
  }

  void keep(Header* header) {
    const std::int64_t bytes = class_bytes(header->size_class);
    if (room_ < bytes) make_room();
    if (room_ < bytes) return std::free(header);
    room_ -= bytes;
    header->next = std::exchange(free_[header->size_class], header);
  }

 private:
  /// Starts afresh, so that sizes that are no longer asked for do not crowd out those that are.
  [[gnu::noinline]] void make_room() {
    struct AtThreadEnd {
      SmallBlocks& blocks;
      ~AtThreadEnd() {
        blocks.ended_ = true;
        blocks.clear();
      }
    };
    if (ended_) return;
    static thread_local const AtThreadEnd guard{*this};
    clear();
    room_ = 4 << 20;
  }

  void clear() {
    for (Header*& list : free_) {
      while (list != nullptr) std::free(std::exchange(list, list->next));
    }
    room_ = 0;
  }

  std::array<Header*, class_of(least_mapped_bytes) + 1> free_{};
  std::int64_t room_ = 0;
  bool ended_ = false;
};

/// Free runs of pages, which split and join, so that a run serves blocks of any size.
class FreePages {
 public:
  /// From the shortest run that is long enough, if there is one.
  Pages take(std::int64_t bytes) {
    const auto lock = lock_tables();
    Pages* best = nullptr;
    for (Pages& run : runs_) {
      if (run.bytes >= bytes && (best == nullptr || run.bytes < best->bytes)) best = &run;
    }
    if (best == nullptr) return {};
    const Pages taken{best->first, bytes};
    *best = {best->first + bytes, best->bytes - bytes};
    bytes_ -= bytes;
    return taken;
  }

  /// False if there is no room for them.
  bool keep(Pages pages, std::int64_t limit) {
    const auto lock = lock_tables();
    const std::int64_t total = bytes_ + pages.bytes;
    if (total > limit) return false;
    for (Pages& run : runs_) {
      if (run.first + run.bytes != pages.first && pages.first + pages.bytes != run.first) continue;
      pages = {std::min(run.first, pages.first), run.bytes + pages.bytes};
      run = {};
    }
    const auto vacant = std::ranges::find(runs_, 0, &Pages::bytes);
    if (vacant == runs_.end()) return false;
    *vacant = pages;
    bytes_ = total;
    return true;
  }

  void clear() {
    const auto lock = lock_tables();
    for (const Pages& run : std::exchange(runs_, {})) {
      if (run.bytes > 0) munmap(run.first, run.bytes);
    }
    bytes_ = 0;
  }

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  std::array<Pages, 64> runs_{};
  std::atomic<std::int64_t> bytes_ = 0;
};

constinit thread_local SmallBlocks small_blocks;
constinit FreePages free_pages;
// Of large blocks. The second is since the pool was last emptied on request.
constinit std::atomic<std::int64_t> bytes_in_use = 0;
constinit std::atomic<std::int64_t> most_in_use = 0;

/// Runs that are too short for one block usually serve the next ones, and mapping them again in
/// every step of a loop would cost more than a little memory does.
bool may_keep_free_pages(std::int64_t in_use) {
  constexpr std::int64_t most_excess = 256 << 20;
  const std::int64_t most = most_in_use;
  return in_use + free_pages.bytes() <= most + std::min(most / 2, most_excess);
}

void give_back(Pages pages) {
  if (!free_pages.keep(pages, pool_limit())) munmap(pages.first, pages.bytes);
}

Header* take_large(std::int64_t bytes) {
  const std::int64_t size = round_up(bytes + stagger_bytes, getpagesize());
  const std::int64_t in_use = bytes_in_use + size;
  Pages pages = free_pages.take(size);
  if (pages.first == nullptr) {
    pool_limit();  // Found now, as releasing must not fail.
    if (!may_keep_free_pages(in_use)) free_pages.clear();
    // Blocks that fill the second cache are read much faster from a huge page, which they share.
    const std::int64_t mapped = size < huge_page_bytes / 8 ? size : std::max(size, huge_page_bytes);
    pages = {map_pages(mapped, purpose), size};
    if (mapped > size) give_back({pages.first + size, mapped - size});
  }
  bytes_in_use += size;
  most_in_use = std::max(most_in_use.load(), in_use);
  return new (pages.first + next_stagger()) Header{.pages = pages};
}

}  // namespace

void* take_block(std::int64_t bytes) {
  bytes += 2 * block_slack_bytes;
  Header* header = bytes <= least_mapped_bytes ? small_blocks.take(bytes) : take_large(bytes);
  return reinterpret_cast<std::byte*>(header) + block_slack_bytes;
}

void release_block(void* block) noexcept {
  if (block == nullptr) return;
  Header* header = header_of(block);
  // Nobody can be sharing a block that has one owner, which saves the usual case a locked write.
  const bool is_shared = header->owners.load(std::memory_order_acquire) > 1;
  if (is_shared && header->owners.fetch_sub(1) > 1) return;
  const Pages pages = header->pages;
  if (pages.first == nullptr) return small_blocks.keep(header);
  bytes_in_use -= pages.bytes;
  give_back(pages);
}

std::shared_ptr<std::byte> take_shared_block(std::int64_t bytes) {
  const std::unique_ptr<void, void (*)(void*)> block(take_block(bytes), release_block);
  return share_block(block.get());
}

std::shared_ptr<std::byte> share_block(void* block) {
  ++header_of(block)->owners;
  return {static_cast<std::byte*>(block), release_block};
}

std::int64_t pooled_bytes() { return free_pages.bytes(); }

std::int64_t pool_limit() {
  static const std::int64_t limit =
      std::min(memory_status().total_bytes / 4, std::int64_t{4} << 30);
  return limit;
}

void empty_pool() {
  free_pages.clear();
  most_in_use = 0;
}

}  // namespace outboard::cpu
