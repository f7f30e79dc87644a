// Host memory that a device reaches directly. Pinning takes a millisecond or more, so a context
// keeps some for its next fit.
#pragma once

#include <algorithm>
#include <map>

#include "opencl/api.h"

namespace bayesgpu::opencl {

struct PinnedBlock {  // NOLINT(bugprone-exception-escape): releasing an OpenCL object can throw
  cl::Buffer buffer;
  void* address;
  size_t bytes;
};

// Only the thread that makes and ends likelihoods may use it.
class PinnedPool {
 public:
  explicit PinnedPool(const cl::Context& context)
      : context_(context), queue_(context, context.getInfo<CL_CONTEXT_DEVICES>().front()) {}
  ~PinnedPool() {
    for (const auto& entry : idle_) unmap(entry.second);
  }
  PinnedPool(const PinnedPool&) = delete;
  PinnedPool& operator=(const PinnedPool&) = delete;

  PinnedBlock take(size_t bytes) {
    const auto found = idle_.lower_bound(bytes);
    if (found != idle_.end() && found->first <= 4 * std::max(bytes, kLeastBytes)) {
      idle_bytes_ -= found->first;
      return idle_.extract(found).mapped();
    }
    const cl::Buffer buffer(context_, CL_MEM_ALLOC_HOST_PTR, bytes);
    return {buffer, queue_.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes),
            bytes};
  }

  // The device must be done with it. The smallest blocks make room.
  void give_back(const PinnedBlock& block) {
    if (block.bytes > kMostIdleBytes) return unmap(block);
    while (idle_.size() >= kMostIdleBlocks || idle_bytes_ + block.bytes > kMostIdleBytes) {
      idle_bytes_ -= idle_.begin()->first;
      unmap(idle_.extract(idle_.begin()).mapped());
    }
    idle_bytes_ += idle_.emplace(block.bytes, block)->first;
  }

 private:
  static constexpr size_t kLeastBytes = size_t{1} << 18;
  static constexpr size_t kMostIdleBytes = size_t{1} << 24;
  static constexpr size_t kMostIdleBlocks = 8;

  // A device that fails here has failed before, and that error is the one on its way out.
  void unmap(const PinnedBlock& block) {
    clEnqueueUnmapMemObject(queue_(), block.buffer(), block.address, 0, nullptr, nullptr);
    clFinish(queue_());
  }

  cl::Context context_;
  cl::CommandQueue queue_;
  std::multimap<size_t, PinnedBlock> idle_;
  size_t idle_bytes_ = 0;
};

}  // namespace bayesgpu::opencl
