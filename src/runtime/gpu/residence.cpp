#include "runtime/gpu/residence.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <optional>
#include <utility>

#include "device/cpu/pool.hpp"
#include "runtime/gpu/accelerator.hpp"
#include "runtime/gpu/staging.hpp"
#include "support/error.hpp"
#include "support/lock.hpp"

// The tables' lock guards each residence's state, so a forked child finds it whole. Values move
// under the lock of the accelerator that they enter or leave, which is taken first, and never
// together with another's.

namespace outboard::runtime {
namespace {

/// Below this, the driver's own way with pageable memory is as quick.
constexpr std::int64_t least_staged_bytes = 2 << 20;

/// Memory on a device. It is idle while its residence is its only owner.
struct Replica {
  Accelerator& accelerator;
  std::shared_ptr<gpu::Memory> memory;
  std::int64_t origin;  ///< The offset of element [0, 0, ...].

  [[nodiscard]] gpu::Address at(std::int64_t offset) const {
    return {memory.get(), origin + offset};
  }

  void upload(std::int64_t offset, const std::byte* from, std::int64_t bytes) const {
    if (bytes == 0) return;
    if (bytes < least_staged_bytes) {
      accelerator.device().upload(0, at(offset), from, bytes);
    } else {
      staged_upload(accelerator, 0, at(offset), from, bytes);
    }
    accelerator.finish();
  }

  void download(std::int64_t offset, std::byte* to, std::int64_t bytes) const {
    if (bytes == 0) return;
    if (bytes >= least_staged_bytes) return staged_download(accelerator, 0, to, at(offset), bytes);
    accelerator.device().download(0, to, at(offset), bytes);
    accelerator.finish();
  }

  void clear(const Extent& extent) const {
    if (extent.bytes() == 0) return;
    constexpr std::array<std::byte, 4> zeros{};
    const std::int64_t unit = extent.bytes() % std::ssize(zeros) == 0 ? std::ssize(zeros) : 1;
    accelerator.device().fill(0, at(extent.first), std::span(zeros).first(unit),
                              extent.bytes() / unit);
  }
};

class Whole;

/// Those that have memory on a device, from the one that was used longest ago. It is never
/// destroyed, since arrays may outlive static destructors.
std::list<Whole*>& residents() {
  static auto* const all = new std::list<Whole*>;
  return *all;
}

class Whole final : public Residence, public std::enable_shared_from_this<Whole> {
 public:
  Whole(std::string title, Extent extent, Home home, Start start)
      : title_(std::move(title)),
        extent_(std::move(extent)),
        home_(std::move(home)),
        host_contents_(start) {}
  Whole(const Whole&) = delete;
  Whole& operator=(const Whole&) = delete;
  ~Whole() override {
    const auto lock = lock_tables();
    if (rank_) residents().erase(*rank_);
  }

  std::shared_ptr<Residence> part(std::int64_t offset, Extent extent) override;
  [[nodiscard]] const Extent& extent() const override { return extent_; }

  [[nodiscard]] Accelerator* accelerator() const override {
    const auto lock = lock_tables();
    return is_on_device_ ? &replica_->accelerator : nullptr;
  }

  [[nodiscard]] bool is_on_host() const override {
    const auto lock = lock_tables();
    return is_on_host_;
  }

  [[nodiscard]] bool is_blank() const override {
    const auto lock = lock_tables();
    return is_on_host_ && host_contents_ != Start::on_host;
  }

  std::shared_ptr<std::byte> on_host(bool may_be_stale) override {
    for (const Watcher& watcher : watchers()) (*watcher)();
    std::shared_ptr<std::byte> host = claim_home();
    if (may_be_stale) return host;
    with_only_copy([&](const Replica& replica) {
      download_to(host.get(), replica);
      const auto lock = lock_tables();
      host_contents_ = Start::on_host;
      is_on_host_ = true;
      can_go_back_ = false;
    });
    return host;
  }

  void prepare_host_write() override {
    on_host(false);
    written_on_host();
  }

  void read(std::int64_t offset, std::span<std::byte> to) override {
    const auto download = [&](const Replica& replica) {
      replica.download(offset, to.data(), std::ssize(to));
    };
    if (!with_only_copy(download)) std::copy_n(claim_home().get() + offset, to.size(), to.data());
  }

  Held on_device(Accelerator& accelerator, bool may_be_stale) override {
    while (true) {
      const auto turn = [&] {
        if (const auto other = replica(); other && &other->accelerator != &accelerator) {
          leave(other);
        }
        return accelerator.lock();
      }();
      if (const auto held = enter(accelerator, may_be_stale)) return {held->at(0), held};
    }
  }

  void written_on_host() override {
    const auto lock = lock_tables();
    note_write();
    is_on_host_ = true;
    is_on_device_ = false;
  }

  void written_on_device() override {
    const auto lock = lock_tables();
    if (!replica_) return;
    note_write();
    is_on_host_ = false;
    is_on_device_ = true;
  }

  void changing_on_device() override {
    const auto lock = lock_tables();
    if (!replica_) return;
    can_go_back_ |= std::exchange(is_on_host_, false);
    is_on_device_ = true;
  }

  void spoiled_on_device() override {
    const auto lock = lock_tables();
    is_on_host_ |= std::exchange(can_go_back_, false);
    is_on_device_ = !is_on_host_;
    if (!is_on_host_) ++version_;
  }

  void go_back_to_host() override { written_on_host(); }

  void watch_host(const Watcher& watcher) override {
    const auto lock = lock_tables();
    std::erase_if(watchers_, [](const auto& one) { return one.expired(); });
    watchers_.push_back(watcher);
  }

  [[nodiscard]] std::uint64_t version() const override {
    const auto lock = lock_tables();
    return version_;
  }

  /// The host has written some elements, and may lack the rest.
  void part_written_on_host(std::int64_t offset, const Extent& part) {
    const std::shared_ptr<Replica> held = replica();
    if (!held || accelerator() == nullptr) return written_on_host();
    try {
      const auto turn = held->accelerator.lock();
      const std::shared_ptr<std::byte> staged = cpu::take_shared_block(part.bytes());
      if (part.has_gaps()) held->download(offset + part.first, staged.get(), part.bytes());
      copy_elements(staged.get() - part.first, claim_home().get() + offset, part);
      held->upload(offset + part.first, staged.get(), part.bytes());
      const auto lock = lock_tables();
      note_write();
    } catch (const Error&) {
      if (const auto lock = lock_tables(); !is_on_host_) throw;
      written_on_host();
    }
  }

  /// With the accelerator's lock. False if it has a replica already.
  bool settle_in(const std::shared_ptr<Replica>& replica) {
    Accelerator& accelerator = replica->accelerator;
    if (!accelerator.reclaim) accelerator.reclaim = [&accelerator] { return evict(accelerator); };
    const auto lock = lock_tables();
    if (replica_) return false;
    rank_ = residents().insert(residents().end(), this);
    replica_ = replica;
    return true;
  }

 private:
  /// Sends home the idle one that was used longest ago, if there is any.
  static bool evict(Accelerator& accelerator) {
    std::shared_ptr<Whole> chosen;
    std::shared_ptr<Replica> replica;
    {
      const auto lock = lock_tables();
      for (Whole* one : residents()) {
        if (&one->replica_->accelerator != &accelerator || one->replica_.use_count() > 1) continue;
        chosen = one->weak_from_this().lock();
        if (chosen) break;
      }
      if (!chosen) return false;
      replica = chosen->replica_;
    }
    chosen->leave(replica);
    return true;
  }

  /// With the tables' lock.
  void note_write() {
    host_contents_ = Start::on_host;
    can_go_back_ = false;
    ++version_;
  }

  [[nodiscard]] std::shared_ptr<Replica> replica() const {
    const auto lock = lock_tables();
    return replica_;
  }

  [[nodiscard]] std::vector<Watcher> watchers() const {
    const auto lock = lock_tables();
    std::vector<Watcher> living;
    for (const auto& one : watchers_) {
      if (Watcher watcher = one.lock()) living.push_back(std::move(watcher));
    }
    return living;
  }

  std::shared_ptr<std::byte> claim_home() {
    if (const auto lock = lock_tables(); host_) return *host_;
    // Claiming takes too long to do under the lock. If two threads race, one wins.
    const std::shared_ptr<std::byte> claimed = home_();
    const auto lock = lock_tables();
    if (!host_) host_ = claimed;
    return *host_;
  }

  [[nodiscard]] std::unique_lock<std::recursive_mutex> reach(Accelerator& accelerator) const {
    try {
      return accelerator.lock();
    } catch (const Error& error) {
      fail(error.kind(), {}, "the values of {} are only on {}, and {}", title_, accelerator.name(),
           error.what());
    }
  }

  /// If the host lacks the values, acts on the replica with its accelerator's lock.
  template <class Action>
  bool with_only_copy(const Action& action) {
    const auto only_copy = [&] {
      const auto lock = lock_tables();
      return is_on_host_ ? nullptr : replica_;
    };
    while (const std::shared_ptr<Replica> replica = only_copy()) {
      const auto turn = reach(replica->accelerator);
      if (only_copy() != replica) continue;
      action(*replica);
      return true;
    }
    return false;
  }

  void download_to(std::byte* host, const Replica& replica) const {
    if (!extent_.has_gaps()) {
      return replica.download(extent_.first, host + extent_.first, extent_.bytes());
    }
    const std::shared_ptr<std::byte> staged = cpu::take_shared_block(extent_.bytes());
    replica.download(extent_.first, staged.get(), extent_.bytes());
    copy_elements(host, staged.get() - extent_.first, extent_);
  }

  /// A run that still holds the replica keeps its memory.
  void leave(const std::shared_ptr<Replica>& replica) {
    auto lock = lock_tables();
    while (replica_ == replica && !is_on_host_) {
      lock.unlock();
      on_host(false);
      lock.lock();
    }
    if (replica_ != replica) return;
    residents().erase(rank_.value());
    rank_.reset();
    replica_ = nullptr;
    is_on_device_ = false;
  }

  /// With the accelerator's lock. Null if another thread has taken it elsewhere meanwhile.
  std::shared_ptr<Replica> enter(Accelerator& accelerator, bool may_be_stale) {
    std::shared_ptr<Replica> held = replica();
    const Start contents = [&] {
      const auto lock = lock_tables();
      return host_contents_;
    }();
    if (!held) {
      held = std::make_shared<Replica>(Replica{
          accelerator, accelerator.allocate(std::max<std::int64_t>(extent_.bytes(), 1), title_),
          -extent_.first});
      // Its margins must be zero, even if a program is to write all of its elements.
      if (may_be_stale && contents == Start::on_host) held->clear(extent_);
      if (!settle_in(held)) return nullptr;
    }
    if (&held->accelerator != &accelerator) return nullptr;
    const bool fetches = this->accelerator() == nullptr &&  //
                         (!may_be_stale || contents != Start::on_host);
    if (fetches && contents == Start::zeros) held->clear(extent_);
    if (fetches && contents == Start::on_host) {
      held->upload(extent_.first, claim_home().get() + extent_.first, extent_.bytes());
    }
    const auto lock = lock_tables();
    if (replica_ != held) return nullptr;
    is_on_device_ |= fetches;
    residents().splice(residents().end(), residents(), rank_.value());
    return held;
  }

  const std::string title_;
  const Extent extent_;
  const Home home_;
  std::optional<std::shared_ptr<std::byte>> host_;
  Start host_contents_;
  std::shared_ptr<Replica> replica_;
  std::optional<std::list<Whole*>::iterator> rank_;  ///< Among the residents, with a replica.
  bool is_on_host_ = true;
  bool is_on_device_ = false;
  bool can_go_back_ = false;  ///< The host has what was there before a run that is under way.
  std::uint64_t version_ = 0;
  std::vector<Watcher::weak_type> watchers_;
};

class Part final : public Residence {
 public:
  Part(std::shared_ptr<Whole> whole, std::int64_t offset, Extent extent)
      : whole_(std::move(whole)), offset_(offset), extent_(std::move(extent)) {}

  std::shared_ptr<Residence> part(std::int64_t offset, Extent extent) override {
    return whole_->part(offset_ + offset, std::move(extent));
  }
  [[nodiscard]] const Extent& extent() const override { return extent_; }
  [[nodiscard]] Accelerator* accelerator() const override { return whole_->accelerator(); }
  [[nodiscard]] bool is_on_host() const override { return whole_->is_on_host(); }
  [[nodiscard]] bool is_blank() const override { return whole_->is_blank(); }

  std::shared_ptr<std::byte> on_host(bool may_be_stale) override {
    const std::shared_ptr<std::byte> host = whole_->on_host(may_be_stale);
    return {host, host.get() + offset_};
  }
  void prepare_host_write() override { whole_->prepare_host_write(); }
  void read(std::int64_t offset, std::span<std::byte> to) override {
    whole_->read(offset_ + offset, to);
  }
  Held on_device(Accelerator& accelerator, bool /*may_be_stale*/) override {
    Held held = whole_->on_device(accelerator, false);
    return {held.origin + offset_, std::move(held.hold)};
  }
  void written_on_host() override { whole_->part_written_on_host(offset_, extent_); }
  void written_on_device() override { whole_->written_on_device(); }
  // Other parts may be in use on the host, where a look would overwrite them.
  void changing_on_device() override {}
  void spoiled_on_device() override { whole_->spoiled_on_device(); }
  void go_back_to_host() override { whole_->go_back_to_host(); }
  void watch_host(const Watcher& watcher) override { whole_->watch_host(watcher); }
  [[nodiscard]] std::uint64_t version() const override { return whole_->version(); }

 private:
  std::shared_ptr<Whole> whole_;
  std::int64_t offset_;
  Extent extent_;
};

std::shared_ptr<Residence> Whole::part(std::int64_t offset, Extent extent) {
  if (offset == 0 && extent.first == extent_.first && extent.end == extent_.end &&
      !extent.has_gaps()) {
    return shared_from_this();
  }
  return std::make_shared<Part>(shared_from_this(), offset, std::move(extent));
}

}  // namespace

std::shared_ptr<Residence> Residence::make(std::string title, Extent extent, Home home,
                                           Start start) {
  return std::make_shared<Whole>(std::move(title), std::move(extent), std::move(home), start);
}

std::shared_ptr<Residence> Residence::adopt(Accelerator& accelerator,
                                            std::shared_ptr<gpu::Memory> memory,
                                            std::int64_t bytes) {
  const auto whole = std::make_shared<Whole>(
      "an array", Extent{.end = bytes}, [bytes] { return cpu::take_shared_block(bytes); },
      Start::unwritten);
  const auto replica = std::make_shared<Replica>(Replica{accelerator, std::move(memory), 0});
  const auto turn = accelerator.lock();
  whole->settle_in(replica);
  whole->written_on_device();
  return whole;
}

}  // namespace outboard::runtime
