#include "runtime/gpu/savepoint.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "device/cpu/host.hpp"
#include "device/cpu/pool.hpp"
#include "runtime/gpu/accelerator.hpp"
#include "runtime/gpu/residence.hpp"

namespace outboard::runtime {
namespace {

using std::int64_t;

constexpr int64_t saved_piece_bytes = 256 << 10;

bool is_zero(const std::byte* first, int64_t bytes) {
  return first[0] == std::byte{} && std::memcmp(first, first + 1, bytes - 1) == 0;
}

}  // namespace

/// Pieces that are all zero take no memory, as most of a field of saved steps is before its run.
class Savepoint::OnHost {
 public:
  explicit OnHost(std::shared_ptr<Residence> residence)
      : residence_(std::move(residence)), was_blank_(residence_->is_blank()) {}

  const std::function<void()> copy_once = [this] {
    const std::scoped_lock lock(mutex_);
    // Asking for the memory leads back here.
    if (std::exchange(has_begun_, true)) return;
    try {
      copy();
    } catch (...) {
      has_begun_ = false;
      throw;
    }
  };

  void restore() {
    const std::scoped_lock lock(mutex_);
    has_begun_ = true;
    residence_->go_back_to_host();
    if (!host_) return;
    const Extent& extent = residence_->extent();
    std::byte* const to = extent.has_gaps() ? copy_.get() : host_.get() + extent.first;
    for_each_piece([&](int64_t piece, int64_t offset, int64_t bytes) {
      if (is_kept_[piece] == 0) {
        std::fill_n(to + offset, bytes, std::byte{});
      } else if (!extent.has_gaps()) {
        std::copy_n(copy_.get() + offset, bytes, to + offset);
      }
    });
    if (extent.has_gaps()) copy_elements(host_.get(), copy_.get() - extent.first, extent);
  }

 private:
  template <class Action>
  void for_each_piece(const Action& action) const {
    const int64_t bytes = residence_->extent().bytes();
    const int64_t count = std::ssize(is_kept_);
#pragma omp parallel for num_threads(cpu::thread_count()) if (count > 2)
    for (int64_t piece = 0; piece < count; ++piece) {
      action(piece, piece * saved_piece_bytes,
             std::min(saved_piece_bytes, bytes - piece * saved_piece_bytes));
    }
  }

  void copy() {
    const Extent& extent = residence_->extent();
    is_kept_.assign((extent.bytes() + saved_piece_bytes - 1) / saved_piece_bytes, 0);
    if (!was_blank_ || extent.has_gaps())
      copy_.reset(static_cast<std::byte*>(cpu::take_block(extent.bytes())));
    host_ = residence_->on_host(true);
    if (was_blank_) return;
    const std::byte* const from = host_.get() + extent.first;
    for_each_piece([&](int64_t piece, int64_t offset, int64_t bytes) {
      if (is_zero(from + offset, bytes)) return;
      std::copy_n(from + offset, bytes, copy_.get() + offset);
      is_kept_[piece] = 1;
    });
  }

  std::shared_ptr<Residence> residence_;
  bool was_blank_;
  std::recursive_mutex mutex_;
  bool has_begun_ = false;
  std::shared_ptr<std::byte> host_;  ///< Null until there is a copy.
  std::unique_ptr<std::byte, void (*)(void*)> copy_{nullptr, cpu::release_block};
  std::vector<std::uint8_t> is_kept_;
};

struct Savepoint::OnDevice {
  std::weak_ptr<Residence> original;
  std::shared_ptr<Residence> copy;  ///< Like any array, it goes home if room is short.
};

Savepoint::Savepoint(Accelerator& accelerator, std::span<const Target> targets, int64_t room)
    : accelerator_(accelerator) {
  for (const auto& [residence, needs_values] : targets) {
    if (residence->accelerator() != &accelerator && !residence->is_on_host()) residence->on_host();
    if (needs_values && !residence->is_on_host()) room -= residence->extent().bytes();
  }
  // Parts of one array must all be kept on one side, and none may be sent home for another's copy.
  std::vector<std::pair<std::shared_ptr<Residence>, Residence::Held>> originals;
  for (const auto& [residence, needs_values] : targets) {
    if (!needs_values || residence->is_on_host() || residence->extent().bytes() == 0) continue;
    if (room < 0) {
      residence->on_host();
    } else {
      originals.emplace_back(residence, residence->on_device(accelerator));
    }
  }
  for (const auto& [residence, held] : originals) {
    const Extent& extent = residence->extent();
    const auto turn = accelerator.lock();
    const auto copy = accelerator.allocate(extent.bytes(), "a copy of what the run overwrites");
    accelerator.device().copy(0, {copy.get()}, held.origin + extent.first, extent.bytes());
    on_device_.push_back({residence, Residence::adopt(accelerator, copy, extent.bytes())});
  }
  for (const auto& [residence, needs_values] : targets) {
    if (!residence->is_on_host()) continue;
    const auto& kept = on_host_.emplace_back(std::make_shared<OnHost>(residence));
    if (needs_values) residence->watch_host(Residence::Watcher(kept, &kept->copy_once));
  }
}

Savepoint::~Savepoint() = default;

void Savepoint::restore() {
  for (const auto& kept : on_host_) kept->restore();
  for (const auto& [original, copy] : on_device_) {
    const std::shared_ptr<Residence> residence(original);
    const Extent& extent = residence->extent();
    const Residence::Held to = residence->on_device(accelerator_, true);
    const Residence::Held from = copy->on_device(accelerator_);
    const auto turn = accelerator_.lock();
    accelerator_.device().copy(0, to.origin + extent.first, from.origin, extent.bytes());
    accelerator_.finish();
    residence->written_on_device();
  }
}

}  // namespace outboard::runtime
