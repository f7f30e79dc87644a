#include "opencl/plan.h"

#include <algorithm>

#include "generated/family_list.h"
#include "support/errors.h"

namespace bayesgpu::opencl {
namespace {

constexpr size_t kMaxGroup = 256;
constexpr size_t kLocalBytes = size_t{20} << 10;  // the curvature's kernel needs the most
constexpr size_t kRegisterSlots = 8;
constexpr size_t kNarrowSlots = 6;
constexpr size_t kWideColumns = 2048;
constexpr size_t kGroupsPerUnit = 2;
constexpr size_t kMinTilesPerGroup = 2;
constexpr size_t kMaxBatches = 16;
constexpr size_t kMaxBlocks = 16;
constexpr size_t kValuePointBytes = size_t{1} << 20;
constexpr size_t kMaxPartialBytes = size_t{1} << 26;
constexpr size_t kMaxStageBytes = size_t{1} << 28;
constexpr size_t kScratchShare = 16;  // a curvature borrows one part in this many of the memory
constexpr size_t kMaxEntries = size_t{1} << 30;  // kernels count them in 32 bits

size_t sweep_cost(const Plan& plan, size_t rows, size_t entries) {
  const size_t entry_cost = plan.layout == Layout::kSparse ? 2 * kSparseEntryCost : 2;
  return kBatchPoints * plan.shape.predictors *
         (entries * entry_cost + rows * family_cost(plan.family));
}

// A dense program serves a class of widths: up to 24 columns, up to 2,048, and then each doubling.
void shape_groups(Plan& plan, const DeviceInfo& device) {
  plan.group = kMaxGroup;
  while (plan.group > device.max_group) plan.group /= 2;
  size_t bands = kBatchPoints;
  plan.max_slots = kRegisterSlots;
  if (plan.layout == Layout::kFused) {
    const size_t columns = plan.shape.columns;
    plan.narrow = columns <= kNarrowSlots * bands;
    while (bands < plan.group && ceil_div(columns, bands) > kRegisterSlots) bands *= 2;
    plan.slots = std::max<size_t>(ceil_div(columns, bands), 1);
    plan.max_slots = plan.narrow ? kNarrowSlots : kWideColumns / plan.group;
    while (plan.max_slots < plan.slots) plan.max_slots *= 2;
  }
  plan.tile_rows = plan.group / bands;
}

}  // namespace

// Windows resets a GPU whose kernel runs for 2 s. These rates, in multiply-adds for each compute
// unit and cycle, are those of the slowest devices of each kind.
size_t launch_budget(const DeviceInfo& device, bool single) {
  double rate = 0.25;
  if (device.type == DeviceType::kGpu) rate = single || has_fast_double(device) ? 4 : 1;
  const double cycles = 0.2e6 * static_cast<double>(device.plausible_mhz());
  return static_cast<size_t>(rate * cycles * static_cast<double>(device.compute_units));
}

// A tail may take a continued fraction of some tens of terms, several times over for its slopes.
size_t family_cost(const Family& family) {
  const auto& c = family.composition;
  return kFamilyCost * (c && std::max({c->other, c->lower, c->upper}) >= 0 ? 20 : 1);
}

std::string family_macros(const Family& family) {
  return family.composition ? composition_macros(*family.composition) : "";
}

std::vector<std::string> family_files(const Family& family) {
  std::vector<std::string> files{"precision", "row_terms", "special", "links", "tails"};
#define NEED(one, other) \
  if (family.name == #one) files.emplace_back("families/" #other);
  BAYESGPU_NEEDS(NEED)
#undef NEED
  files.push_back("families/" + family.name);
  if (family.composition) files.insert(files.end(), {"composition", "composite"});
  return files;
}

std::string define(const char* name, size_t value) {
  return std::string(" -D") + name + "=" + std::to_string(value);
}

// -w, because some drivers print their compiler's warnings on the user's console.
std::string family_options(const Family& family, size_t fields, bool single, size_t group) {
  return "-cl-std=CL1.2 -w -DROW_TERMS=" + family.function() +
         (single ? " -cl-single-precision-constant" : "") + define("SINGLE", single ? 1 : 0) +
         define("GROUP", group) + define("PREDICTORS", family.predictors) +
         define("AUXILIARIES", family.auxiliaries) + define("ORDINAL", family.ordinal ? 1 : 0) +
         define("FIELDS", fields) + define("COMPOSITE", family.composition ? 1 : 0);
}

std::vector<std::string> Plan::source_files() const {
  std::vector<std::string> files = family_files(family);
  files.insert(files.end(), {"tally", "row_curvature", "total"});
  files.emplace_back(layout == Layout::kFused ? "sweep" : "staged");
  files.emplace_back(layout == Layout::kSparse ? "sparse" : "dense");
  if (layout == Layout::kFused) files.emplace_back("values");
  if (layout == Layout::kDense) files.emplace_back("dense_gradient");
  return files;
}

std::string Plan::build_options() const {
  return family_options(family, fields, single, group) + define("SLOTS", max_slots) +
         define("NARROW", narrow ? 1 : 0) + define("BLOCK", kBlockSide);
}

Tiling Plan::tiling() const {
  int32_t shift = 0;
  while (size_t{1} << shift < tile_rows) ++shift;
  return {static_cast<int32_t>(tile_columns), shift, weighted ? 1 : 0, has_offset ? 1 : 0};
}

size_t Plan::rows_in_slice(const Data& data, size_t start) const {
  return std::min(slice_rows,
                  data.sparse ? data.rows_within(start, slice_entries) : data.rows - start);
}

size_t Plan::sweep_parts(size_t rows) const {
  if (layout == Layout::kSparse) return std::min(4 * full_load, ceil_div(rows, group));
  if (layout == Layout::kFused) {
    return std::min(full_load, ceil_div(rows, tile_rows * kMinTilesPerGroup));
  }
  const size_t affordable = ceil_div(kMaxPartialBytes, shape.size() * kBatchPoints * kWideBytes);
  return std::min({full_load, affordable, ceil_div(rows, group * kMinTilesPerGroup)});
}

size_t Plan::batches_per_launch(size_t rows, size_t entries) const {
  const size_t parts = layout == Layout::kSparse ? 1 : sweep_parts(rows);
  size_t batches =
      std::min(launch_budget / sweep_cost(*this, rows, entries),
               kMaxPartialBytes / (parts * (shape.size() + 1) * kBatchPoints * kWideBytes));
  if (layout != Layout::kFused) {
    batches = std::min(batches, kMaxStageBytes / (rows * shape.predictors * stream_bytes()));
  }
  return std::clamp<size_t>(batches, 1, kMaxBatches);
}

// The parts fix the order of each sum, so they may not depend on the number of points.
ValueLaunch Plan::value_launch(size_t rows) const {
  const size_t block_cost = kBlockBatches * kBatchPoints * rows * (shape.columns + kFamilyCost);
  const size_t slabs = ceil_div(block_cost, launch_budget);
  const size_t parts = std::min(2 * full_load, ceil_div(rows, slabs * group));
  const size_t fitting = kValuePointBytes / (shape.size() * stream_bytes());
  const size_t blocks = std::min({launch_budget / block_cost, fitting / kBlockBatches, kMaxBlocks});
  return {slabs, parts,
          blocks > 0 ? blocks * kBlockBatches : std::clamp<size_t>(fitting, 1, kBlockBatches)};
}

size_t Plan::blocks_per_launch(size_t rows) const {
  return std::clamp<size_t>(launch_budget / (rows * kBlockSide * kBlockSide), 1,
                            shape.columns / kBlockSide + 1);
}

Plan make_plan(const Data& data, const DeviceInfo& device, bool single) {
  if (!single && !device.has_double) throw DeviceError("the device has no double precision");
  if (device.max_group < kBlockSide || device.local_memory < kLocalBytes) {
    throw DeviceError("the kernels need work-groups of 32 and 20 KiB of local memory");
  }
  Plan plan;
  plan.family = data.family;
  plan.shape = data.shape();
  if (plan.shape.predictors > 1 || data.family.composition) plan.layout = Layout::kDense;
  if (data.sparse) plan.layout = Layout::kSparse;
  const Data tiled = data.dense_part();
  plan.tile_columns = tiled.columns();
  plan.single = single;
  plan.weighted = data.weights != nullptr;
  plan.has_offset = data.offset != nullptr;
  plan.fields = data.response_fields.size();
  shape_groups(plan, device);

  plan.full_load = device.compute_units * kGroupsPerUnit;
  plan.launch_budget = launch_budget(device, single);
  const size_t row_bytes =
      std::max(tiled.fields() * plan.real_bytes(), plan.shape.predictors * plan.stream_bytes());
  const size_t row_cost = std::max(sweep_cost(plan, 1, plan.tile_columns), kBlockSide * kBlockSide);
  const size_t curvature_bytes = plan.shape.predictors * plan.stream_bytes() + plan.real_bytes();
  const size_t rows =
      std::min({kMaxEntries, device.max_allocation / row_bytes, plan.launch_budget / row_cost,
                device.memory / kScratchShare / curvature_bytes});
  plan.slice_rows = std::max<size_t>(rows / plan.tile_rows, 1) * plan.tile_rows;
  plan.slice_entries = std::min({kMaxEntries, device.max_allocation / plan.real_bytes(),
                                 plan.launch_budget / sweep_cost(plan, 0, 1)});
  return plan;
}

}  // namespace bayesgpu::opencl
