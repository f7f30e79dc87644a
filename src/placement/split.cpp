#include "placement/split.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "likelihood/background.h"
#include "likelihood/sum.h"
#include "native/native_likelihood.h"
#include "opencl/capacity.h"

namespace bayesgpu {
namespace {

// Whole numbers that add up to `rows`. Shares that do so already come back as they are.
std::vector<size_t> apportion(size_t rows, const Vector& shares) {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  std::vector<size_t> counts;
  double before = 0;
  size_t given = 0;
  for (const double share : shares) {
    before += share;
    const double end = total > 0 ? std::round(before / total * static_cast<double>(rows)) : 0;
    counts.push_back(static_cast<size_t>(end) - given);
    given += counts.back();
  }
  return counts;
}

}  // namespace

// A CPU's clock is left out, as a driver may report its current one.
double multiply_add_cost(const opencl::Target& target) {
  const opencl::DeviceInfo& device = target.device;
  if (device.type != opencl::DeviceType::kGpu) return 10 * kHostMultiplyAdd;
  constexpr size_t kIntel = 0x8086;  // whose compute units are an eighth the size of others'
  const double lanes = (target.single || opencl::has_fast_double(device) ? 32 : 2) *
                       (device.vendor_id == kIntel ? 0.125 : 1);
  const auto megahertz = device.compute_units * device.plausible_mhz();
  return 1000 / (lanes * static_cast<double>(megahertz));
}

std::vector<size_t> share_rows(const Data& data, const std::vector<opencl::Target>& targets,
                               Vector shares) {
  const bool by_speed = shares.empty();
  for (size_t d = shares.size(); d < targets.size(); ++d) {
    shares.push_back(1 / multiply_add_cost(targets[d]));
  }
  // A device that is full keeps its rows and gives up its share.
  std::vector<size_t> kept(targets.size());
  while (true) {
    const size_t open = data.rows - std::accumulate(kept.begin(), kept.end(), size_t{0});
    std::vector<size_t> rows = apportion(open, shares);
    bool settled = true;
    for (size_t d = 0, first = 0; d < targets.size(); first += rows[d++]) {
      const size_t wanted = rows[d] + kept[d];
      rows[d] = opencl::rows_that_fit(data.slice(first, wanted), targets[d]);
      if (rows[d] == wanted) continue;
      kept[d] = rows[d];
      shares[d] = 0;
      settled = false;
    }
    if (settled) return rows;
    // The native back end is quicker than OpenCL on the same cores.
    for (size_t d = 0; by_speed && d < targets.size(); ++d) {
      if (targets[d].device.type != opencl::DeviceType::kCpu) continue;
      kept[d] = rows[d];
      shares[d] = 0;
    }
  }
}

std::unique_ptr<Likelihood> load_rows(const Data& data, const Split& split, Workers& workers,
                                      Timeline& timeline) {
  if (split.size() == 1 && split[0].rows == data.rows) {
    return opencl::make_likelihood(data, split[0].target, workers, timeline);
  }
  std::vector<std::unique_ptr<Likelihood>> parts;
  size_t first = 0;
  for (const Allotment& allotment : split) {
    const auto upload = [&](Workers& own) {
      return opencl::make_likelihood(data.slice(first, allotment.rows), allotment.target, own,
                                     timeline);
    };
    parts.push_back(std::make_unique<Background>(upload, workers));
    first += allotment.rows;
  }
  if (first < data.rows || parts.empty()) {
    // The host's rows are awaited first, since that is when it works on them.
    parts.insert(parts.begin(), native::make_likelihood(data.slice(first, data.rows), workers));
  }
  return std::make_unique<LikelihoodSum>(std::move(parts));
}

}  // namespace bayesgpu
