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

void Workers::go_alone() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    stopping_ = true;
    ++generation_;
  }
  wake_.notify_all();
  for (auto& thread : threads_) thread.join();
  threads_.clear();
  size_ = 1;
}

void Workers::for_each(size_t count, const Task& task) {
  while (threads_.size() + 1 < std::min(size_, count)) {
    threads_.emplace_back(&Workers::serve, this, threads_.size() + 1);
  }
  next_ = 0;
  if (count > 1) {
    const std::lock_guard<std::mutex> lock(mutex_);
    task_ = &task;
    count_ = count;
    ++generation_;
    wake_.notify_all();
  }
  drain(task, count, 0);
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    task_ = nullptr;
  }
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
    std::unique_lock<std::mutex> lock(mutex_);
    wake_.wait(lock, [&] { return generation_ != seen; });
    seen = generation_;
    if (stopping_) return;
    if (task_ == nullptr) continue;
    const Task& task = *task_;
    const size_t count = count_;
    ++busy_;
    lock.unlock();
    drain(task, count, worker);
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
