#include "support/workers.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace bayesgpu {
namespace {

// A sampler's passes follow each other closely, and waking a thread can take 0.1 ms.
constexpr std::chrono::milliseconds kAwake(2);

}  // namespace

Workers::Workers(size_t threads, std::function<void()> poll)
    : size_(std::max<size_t>(threads, 1)), poll_(std::move(poll)) {}

// Threads that are awake take no lock, as they would queue for it and be put to sleep.
void Workers::announce() {
  ++generation_;
  if (asleep_ == 0) return;
  const std::lock_guard<std::mutex> lock(mutex_);
  wake_.notify_all();
}

void Workers::go_alone() {
  stopping_ = true;
  announce();
  for (auto& thread : threads_) thread.join();
  threads_.clear();
  size_ = 1;
}

void Workers::for_each(size_t count, const Task& task) {
  while (threads_.size() + 1 < std::min(size_, count)) {
    threads_.emplace_back(&Workers::serve, this, threads_.size() + 1);
  }
  next_ = 0;
  count_ = count;
  if (count > 1) {
    task_ = &task;
    announce();
  }
  drain(task, count, 0);
  task_ = nullptr;
  while (busy_ > 0) std::this_thread::yield();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Workers::serve(size_t worker) {
  size_t seen = 0;
  while (true) {
    const auto bedtime = std::chrono::steady_clock::now() + kAwake;
    while (generation_ == seen && std::chrono::steady_clock::now() < bedtime) {
      std::this_thread::yield();
    }
    if (generation_ == seen) {
      std::unique_lock<std::mutex> lock(mutex_);
      ++asleep_;
      wake_.wait(lock, [&] { return generation_ != seen; });
      --asleep_;
    }
    seen = generation_;
    if (stopping_) return;
    // The caller withdraws its task before it counts the busy, so one of the two sees the other.
    ++busy_;
    if (const Task* task = task_) drain(*task, count_, worker);
    --busy_;
  }
}

void Workers::drain(const Task& task, size_t count, size_t worker) {
  try {
    for (size_t index = next_++; index < count; index = next_++) {
      task(index, worker);
      if (worker == 0) check_interrupt();
    }
  } catch (...) {
    next_ = count;
    const std::lock_guard<std::mutex> lock(mutex_);
    // The caller's own exception wins: it may be R unwinding, which must not be dropped.
    if (worker == 0 || !failure_) failure_ = std::current_exception();
  }
}

}  // namespace bayesgpu
