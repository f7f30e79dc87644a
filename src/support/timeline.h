// When each phase of a fit ran and, on request, each kernel and transfer.
#pragma once

#include <chrono>
#include <mutex>
#include <vector>

#include "support/matrix.h"

namespace bayesgpu {

class Timeline {
 public:
  // Times are seconds since the timeline began. Names are string literals.
  struct Span {
    const char* name;
    double start;
    double duration;
  };

  // Later commands are left out, so that a long run's trace stays small enough to open.
  static constexpr size_t kMaxCommands = 500000;

  explicit Timeline(bool trace_commands = false) : trace_commands_(trace_commands) {}

  double now() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - origin_).count();
  }

  // Ends a phase that began when the last one ended.
  void end_phase(const char* name) {
    const double start = phases_.empty() ? 0 : phases_.back().start + phases_.back().duration;
    phases_.push_back({name, start, now() - start});
  }

  // Each device's thread may call these two.
  bool wants_commands() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return trace_commands_ && commands_.size() < kMaxCommands;
  }
  void add_command(const Span& span) {
    const std::lock_guard<std::mutex> lock(mutex_);
    commands_.push_back(span);
  }

  const std::vector<Span>& phases() const { return phases_; }
  const std::vector<Span>& commands() const { return commands_; }

 private:
  bool trace_commands_;
  mutable std::mutex mutex_;
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  std::vector<Span> phases_;
  std::vector<Span> commands_;
};

}  // namespace bayesgpu
