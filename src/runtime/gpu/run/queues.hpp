#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/gpu/accelerator.hpp"

namespace outboard::runtime {

/// What one run has put in an accelerator's queues. All of it needs the accelerator's lock.
class Queues {
 public:
  explicit Queues(Accelerator& accelerator) : accelerator_(accelerator) {}

  [[nodiscard]] Accelerator& accelerator() const { return accelerator_; }
  /// For putting work in that queue.
  gpu::Device& use(int queue);

  /// Runs the action once the host knows that all that the queue has now is done. After a failure
  /// it is only dropped.
  void then(int queue, std::function<void()> action);
  void keep(int queue, std::shared_ptr<const void> memory);
  /// The same, for whichever queues are busy.
  void keep(const std::shared_ptr<const void>& memory);

  /// What the queue gets from now on comes after all that queue 0 has.
  void branch(int queue);
  void finish(int queue);
  void finish_all();
  /// Waits for all that can still finish, after a failure.
  void drain() noexcept;

  /// Counts a piece of work, and holds back the host if it is far ahead of queue 0: by some tens of
  /// milliseconds, so that the device never idles and a run can still be stopped promptly.
  void throttle();

 private:
  using Actions = std::vector<std::function<void()>>;
  struct Queue {
    bool is_busy = false;
    Actions actions;
  };
  struct Mark {
    std::unique_ptr<gpu::Event> event;
    Actions actions;
    int launches;
  };

  Accelerator& accelerator_;
  std::array<Queue, gpu::queue_count> queues_;
  std::deque<Mark> marks_;  ///< In queue 0, one after each batch of work.
  std::unique_ptr<gpu::Event> passed_;
  int batch_ = 8;
  int since_mark_ = 0;
};

}  // namespace outboard::runtime
