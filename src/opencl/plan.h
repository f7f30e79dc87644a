// How the kernels are shaped and launched, from the data's shape and the device's properties alone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "likelihood/data.h"
#include "opencl/devices.h"

namespace bayesgpu::opencl {

constexpr size_t kBatchPoints = 4;    // points that one work-group evaluates
constexpr size_t kBlockBatches = 32;  // that one work-group of values() evaluates
constexpr size_t kBlockSide = 32;     // of a block of the curvature
constexpr size_t kWideBytes = 8;      // of a sum; see inst/kernels/precision.cl

// In multiply-adds. The dearest plain family is the beta, with six logarithms for each row.
constexpr size_t kFamilyCost = 500;
constexpr size_t kSparseEntryCost = 8;

// Multiply-adds that surely take under 0.2 s.
size_t launch_budget(const DeviceInfo& device, bool single);

// What every program of a family starts with: its macros and files of inst/kernels, and its build
// options. `fields` counts the response's, beyond y and the weight.
std::string family_macros(const Family& family);
std::vector<std::string> family_files(const Family& family);
std::string family_options(const Family& family, size_t fields, bool single, size_t group);

// For one row at one point.
size_t family_cost(const Family& family);

std::string define(const char* name, size_t value);

// A pass is one kernel if X is dense and the family is plain, with one linear predictor. Otherwise
// it has three stages: X beta, the family, and X' slopes.
enum class Layout : uint8_t { kFused, kDense, kSparse };

// For inst/kernels/values.cl.
struct ValueLaunch {
  size_t slabs;  // of the rows, with a launch for each
  size_t parts;  // of a slab
  size_t max_batches;
};

// As in inst/kernels/tally.cl.
struct Tiling {
  int32_t columns;
  int32_t shift;
  int32_t weighted;
  int32_t has_offset;
};

struct Plan {
  Family family;
  Shape shape;
  Layout layout = Layout::kFused;
  bool single = false;
  bool weighted = false;
  bool has_offset = false;
  size_t tile_columns = 0;  // the dense ones, which come first
  size_t fields = 0;        // of the response, beyond y and the weight
  size_t group = 0;         // these three are built into a program; see inst/kernels/precision.cl
  size_t max_slots = 0;
  bool narrow = false;
  size_t slots = 0;      // that are in use
  size_t tile_rows = 0;  // a power of two, at most a quarter of the group
  size_t full_load = 0;  // work-groups that keep the whole device busy
  size_t launch_budget = 0;
  size_t slice_rows = 0;     // the most that one buffer and one launch can take
  size_t slice_entries = 0;  // the same for the entries of sparse rows

  size_t padded_columns() const {
    return layout == Layout::kFused ? slots * group / tile_rows : shape.columns;
  }
  size_t real_bytes() const { return single ? 4 : 8; }

  // Of one linear predictor for one row or column, at a batch of points.
  size_t stream_bytes() const { return kBatchPoints * real_bytes(); }

  std::vector<std::string> source_files() const;  // in inst/kernels, without their extension
  std::string build_options() const;
  Tiling tiling() const;

  size_t rows_in_slice(const Data& data, size_t start) const;

  // For a slice of `rows` rows:
  size_t sweep_parts(size_t rows) const;
  size_t batches_per_launch(size_t rows, size_t entries) const;
  ValueLaunch value_launch(size_t rows) const;
  size_t blocks_per_launch(size_t rows) const;
};

// Throws DeviceError if the device cannot do the job.
Plan make_plan(const Data& data, const DeviceInfo& device, bool single);

}  // namespace bayesgpu::opencl
