// One slice's use of an in-order command queue, which can report its commands to a timeline.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "opencl/pinned.h"
#include "support/timeline.h"

namespace bayesgpu::opencl {

// A kernel, under the name that a trace shows.
struct Kernel {  // NOLINT(bugprone-exception-escape): releasing an OpenCL object can throw
  Kernel() = default;
  Kernel(const cl::Program& program, const char* function)
      : name(function), handle(program, function) {}

  const char* name = nullptr;
  cl::Kernel handle;
};

// A kernel's argument.
inline cl_int as_int(size_t value) { return static_cast<cl_int>(value); }
inline cl_long as_long(size_t value) { return static_cast<cl_long>(value); }

// All slices on a device share one. PoCL 3 aborts if one kernel runs at two sizes at the same time.
cl::CommandQueue open_queue(const cl::Context& context, const Timeline& timeline);

class Queue {
 public:
  Queue(const cl::CommandQueue& queue, Timeline& timeline, std::shared_ptr<PinnedPool> pool = {});
  // Waits for the device, which may still be using memory that is about to be freed.
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  // Another user of the same command queue.
  Queue sibling() const { return {queue_, timeline_, pool_}; }

  // From the pool. It lives as long as the queue.
  void* pinned(size_t bytes);

  // Device memory. OpenCL has no buffer of size zero.
  cl::Buffer allocate(size_t bytes) const {
    return {context_, CL_MEM_READ_WRITE, std::max<size_t>(bytes, 1)};
  }

  // A copy on the device, complete when this returns.
  template <class T>
  cl::Buffer upload(const T* values, size_t count) {
    cl::Buffer buffer = allocate(count * sizeof(T));
    if (count > 0) write(buffer, 0, count * sizeof(T), values);
    finish();
    return buffer;
  }

  template <class T>
  cl::Buffer upload(const std::vector<T>& values) {
    return upload(values.data(), values.size());
  }

  // These return at once. Host memory must be left alone until finish().
  void write(const cl::Buffer& buffer, size_t offset, size_t bytes, const void* source);
  void read(const cl::Buffer& buffer, size_t offset, size_t bytes, void* target);

  // Consecutive runs of `bytes` at the source go to places `pitch` apart, from `offset` on.
  void write_runs(const cl::Buffer& buffer, size_t offset, size_t pitch, size_t bytes, size_t runs,
                  const void* source);

  template <class... Arguments>
  void launch(Kernel& kernel, size_t groups, size_t group, const Arguments&... arguments) {
    cl_uint index = 0;
    (kernel.handle.setArg(index++, arguments), ...);
    queue_.enqueueNDRangeKernel(kernel.handle, cl::NullRange, groups * group, group, nullptr,
                                event_for(kernel.name));
  }

  void flush() { queue_.flush(); }
  void finish();

 private:
  struct Command {
    const char* name;
    double queued;  // on the timeline
    cl::Event event;
  };

  // Null unless commands are being traced.
  cl::Event* event_for(const char* name);

  Timeline& timeline_;
  cl::Context context_;
  cl::CommandQueue queue_;
  std::deque<Command> commands_;
  std::shared_ptr<PinnedPool> pool_;
  std::vector<PinnedBlock> pinned_;
};

}  // namespace bayesgpu::opencl
