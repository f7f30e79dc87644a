#include "opencl/queue.h"

#include <array>
#include <utility>

namespace bayesgpu::opencl {

cl::CommandQueue open_queue(const cl::Context& context, const Timeline& timeline) {
  return {context, context.getInfo<CL_CONTEXT_DEVICES>().front(),
          timeline.wants_commands() ? cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE}
                                    : cl_command_queue_properties{0}};
}

Queue::Queue(const cl::CommandQueue& queue, Timeline& timeline, std::shared_ptr<PinnedPool> pool)
    : timeline_(timeline),
      context_(queue.getInfo<CL_QUEUE_CONTEXT>()),
      queue_(queue),
      pool_(std::move(pool)) {}

Queue::~Queue() {
  // A device that fails here has failed before, and that error is the one on its way out.
  clFinish(queue_());
  for (const PinnedBlock& block : pinned_) pool_->give_back(block);
}

void* Queue::pinned(size_t bytes) { return pinned_.emplace_back(pool_->take(bytes)).address; }

void Queue::write(const cl::Buffer& buffer, size_t offset, size_t bytes, const void* source) {
  queue_.enqueueWriteBuffer(buffer, CL_FALSE, offset, bytes, source, nullptr, event_for("write"));
}

void Queue::read(const cl::Buffer& buffer, size_t offset, size_t bytes, void* target) {
  queue_.enqueueReadBuffer(buffer, CL_FALSE, offset, bytes, target, nullptr, event_for("read"));
}

void Queue::write_runs(const cl::Buffer& buffer, size_t offset, size_t pitch, size_t bytes,
                       size_t runs, const void* source) {
  using Place = std::array<size_t, 3>;
  queue_.enqueueWriteBufferRect(buffer, CL_FALSE, Place{offset % pitch, offset / pitch, 0},
                                Place{0, 0, 0}, Place{bytes, runs, 1}, pitch, 0, bytes, 0, source,
                                nullptr, event_for("write"));
}

void Queue::finish() {
  queue_.finish();
  for (const Command& command : commands_) {
    // The device has its own clock. Its time of queueing ties that to ours.
    const auto queued = command.event.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>();
    const auto seconds = [&](cl_ulong time) {
      return 1e-9 * static_cast<double>(static_cast<cl_long>(time - queued));
    };
    const double start = seconds(command.event.getProfilingInfo<CL_PROFILING_COMMAND_START>());
    const double end = seconds(command.event.getProfilingInfo<CL_PROFILING_COMMAND_END>());
    timeline_.add_command({command.name, command.queued + start, end - start});
  }
  commands_.clear();
}

cl::Event* Queue::event_for(const char* name) {
  if (!timeline_.wants_commands()) return nullptr;
  commands_.push_back({name, timeline_.now(), {}});
  return &commands_.back().event;
}

}  // namespace bayesgpu::opencl
