#include "runtime/gpu/run/queues.hpp"

#include <algorithm>
#include <utility>

namespace outboard::runtime {

gpu::Device& Queues::use(int queue) {
  queues_.at(queue).is_busy = true;
  return accelerator_.device();
}

void Queues::then(int queue, std::function<void()> action) {
  use(queue);
  queues_[queue].actions.push_back(std::move(action));
}

void Queues::keep(int queue, std::shared_ptr<const void> memory) {
  then(queue, [held = std::move(memory)] {});
}

void Queues::keep(const std::shared_ptr<const void>& memory) {
  for (int queue = 0; queue < gpu::queue_count; ++queue) {
    if (queues_[queue].is_busy) keep(queue, memory);
  }
}

void Queues::branch(int queue) {
  if (queue != 0) use(queue).await(queue, *use(0).record(0));
}

void Queues::finish(int queue) {
  if (!queues_.at(queue).is_busy) return;
  accelerator_.finish(queue);
  if (queue == 0) {
    for (const Mark& mark : std::exchange(marks_, {})) {
      for (const auto& action : mark.actions) action();
    }
    passed_.reset();
    since_mark_ = 0;
  }
  for (const auto& action : std::exchange(queues_[queue], {}).actions) action();
}

void Queues::finish_all() {
  for (int queue = 0; queue < gpu::queue_count; ++queue) finish(queue);
}

void Queues::drain() noexcept {
  for (int queue = 0; queue < gpu::queue_count; ++queue) {
    try {
      if (queues_[queue].is_busy) accelerator_.finish(queue);
    } catch (const std::exception&) {
      continue;  // The first failure is the one to report.
    }
  }
  queues_ = {};
  marks_.clear();
  passed_.reset();
}

void Queues::throttle() {
  constexpr double batch_seconds = 0.02;
  constexpr int largest_batch = 256;
  constexpr std::size_t batches_ahead = 2;
  if (++since_mark_ < batch_) return;
  gpu::Device& device = use(0);
  std::unique_ptr<gpu::Event> event = device.record(0);
  marks_.push_back(
      {std::move(event), std::exchange(queues_[0].actions, {}), std::exchange(since_mark_, 0)});
  if (marks_.size() <= batches_ahead) return;
  device.wait(*marks_.front().event);
  Mark mark = std::move(marks_.front());
  marks_.pop_front();
  for (const auto& action : mark.actions) action();
  if (passed_) {
    const double seconds = device.seconds_between(*passed_, *mark.event);
    // The batch that was timed is an earlier one, and may have had another size.
    const double fitting = mark.launches * batch_seconds / std::max(seconds, 1e-9);
    batch_ = static_cast<int>(std::clamp<double>(fitting, 1, std::min(2 * batch_, largest_batch)));
  }
  passed_ = std::move(mark.event);
}

}  // namespace outboard::runtime
