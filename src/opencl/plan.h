// How the kernels are shaped and launched, from the data's shape and the device's properties alone.
#pragma once

#include <string>

#include "likelihood/data.h"
#include "opencl/devices.h"

namespace bayesgpu::opencl {

constexpr size_t kBatchPoints = 4;  // points that one work-group evaluates
constexpr size_t kBlockSide = 32;   // of a block of the curvature
constexpr size_t kWideBytes = 8;    // of a sum; see inst/kernels/precision.cl

struct Plan {
  bool single = false;
  bool weighted = false;
  size_t columns = 0;
  size_t group = 0;  // these three are described in inst/kernels/precision.cl
  size_t tile_rows = 0;
  size_t slots = 0;
  size_t full_load = 0;      // work-groups that keep the whole device busy
  size_t launch_budget = 0;  // multiply-adds that surely take under 0.2 s
  size_t shard_rows = 0;     // the most that one buffer and one launch can take

  size_t padded_columns() const { return slots * group / tile_rows; }
  size_t real_bytes() const { return single ? 4 : 8; }
  std::string build_options() const;

  // For a shard of `rows` rows:
  size_t sweep_parts(size_t rows) const;
  size_t batches_per_launch(size_t rows) const;
  size_t blocks_per_launch(size_t rows) const;
};

// Throws DeviceError if the device cannot do the job.
Plan make_plan(const Data& data, const DeviceInfo& device, bool single);

}  // namespace bayesgpu::opencl
