// The threads of one call from R, and the way to interrupt them.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "support/matrix.h"

namespace bayesgpu {

// Threads start at first use and end with this object, so none is alive when R forks.
class Workers {
 public:
  // `worker` is below size(), and no two tasks with the same one run at once.
  using Task = std::function<void(size_t index, size_t worker)>;

  // `poll` is only ever called on the constructing thread. It stops the work by throwing.
  explicit Workers(size_t threads, std::function<void()> poll = nullptr);
  ~Workers() { go_alone(); }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  size_t size() const { return size_; }

  // Ends the threads. The caller does any later tasks.
  void go_alone();

  void check_interrupt() const {
    if (poll_) poll_();
  }

  // For a loop whose steps are too short to look at a clock in each.
  void check_interrupt_at(size_t step) const {
    if (step % 1024 == 0) check_interrupt();
  }

  // Runs tasks 0 to count - 1 in any order, the caller taking part. Interrupts are seen between
  // tasks, so keep each well under a second. The first exception is thrown once all have stopped.
  void for_each(size_t count, const Task& task);

  // The same for `task(first, end)`, over ranges of `size`.
  template <class RangeTask>
  void for_ranges(size_t count, size_t size, RangeTask task) {
    for_each(ceil_div(count, size), [&](size_t range, size_t /*worker*/) {
      task(range * size, std::min(count, (range + 1) * size));
    });
  }

 private:
  void serve(size_t worker);
  void drain(const Task& task, size_t count, size_t worker);

  size_t size_;
  std::function<void()> poll_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  const Task* task_ = nullptr;
  size_t count_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::atomic<size_t> generation_{0};
  std::atomic<size_t> next_{0};
  std::atomic<size_t> busy_{0};
};

}  // namespace bayesgpu
