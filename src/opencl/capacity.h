// How many rows a device's memory holds. It makes no OpenCL call.
#pragma once

#include <algorithm>

#include "opencl/opencl_likelihood.h"
#include "opencl/plan.h"

namespace bayesgpu::opencl {

// The rest is for the driver, the display and the working buffers.
constexpr double kUsableMemory = 0.8;

// Of the view's rows, from its first.
inline size_t rows_that_fit(const Data& data, const Target& target) {
  const size_t real = target.single ? sizeof(float) : sizeof(double);
  const bool staged = data.sparse || data.family.predictors > 1 || data.family.composition;
  const Data tiled = data.dense_part();
  const size_t row_bytes =
      real * (tiled.fields() + (staged ? kBatchPoints * data.family.predictors : 0));
  const auto room = static_cast<size_t>(kUsableMemory * static_cast<double>(target.device.memory));
  if (!data.sparse) return std::min(data.rows, room / row_bytes);
  size_t bytes = 0;
  for (size_t row = 0; row < data.rows; ++row) {
    // Each sparse entry is stored by rows and again by columns.
    bytes += row_bytes + 2 * (data.entries(row) - tiled.columns()) * (real + sizeof(uint32_t));
    if (bytes > room) return row;
  }
  return data.rows;
}

}  // namespace bayesgpu::opencl
