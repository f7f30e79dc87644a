#include "sampler/gibbs/sweeps.h"

#include <array>
#include <cmath>

#include "support/errors.h"

namespace bayesgpu {
namespace {

// Of the own parameters, the effects and the hyperparameters, each by itself.
bool moved_alike(const Model& model, const Vector& start, const Vector& ours,
                 const Vector& theirs) {
  constexpr double kAllowed = 0.05;  // of the distance moved
  std::array<double, 3> moved{};
  std::array<double, 3> apart{};
  std::vector<size_t> kinds(model.shape.size(), 1);
  kinds.resize(start.size(), 2);
  for (const size_t j : model.own_places()) kinds[j] = 0;
  for (size_t j = 0; j < start.size(); ++j) {
    moved[kinds[j]] += std::pow(ours[j] - start[j], 2);
    apart[kinds[j]] += std::pow(ours[j] - theirs[j], 2);
  }
  for (size_t kind = 0; kind < moved.size(); ++kind) {
    if (!(apart[kind] <= kAllowed * kAllowed * moved[kind])) return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<Sweeps> begin_sweeps(const SweepJob& job) {
  std::unique_ptr<Sweeps> sweeps = device_sweeps(job);
  if (!sweeps) sweeps = host_sweeps(job);
  for (size_t id = 0; id < job.starts.size(); ++id) {
    if (!std::isfinite(sweeps->log_density(id))) throw impossible_start(id);
  }
  return sweeps;
}

// Rounding may turn one chain's accept step, but a wrong kernel misleads them all.
void check_device_sweeps(SweepJob job) {
  constexpr size_t kChains = 4;
  constexpr uint32_t kIterations = 2;
  job.starts.resize(kChains, Vector(job.starts.front()));
  job.end = job.first + kIterations;
  const auto device = device_sweeps(job);
  if (!device) return;
  for (uint32_t done = 0; done < kIterations; ++done) device->iterate();
  const auto host = host_sweeps(job);
  for (size_t id = 0; id < kChains; ++id) {
    if (!std::isfinite(host->log_density(id))) throw impossible_start(id);
  }
  for (uint32_t done = 0; done < kIterations; ++done) host->iterate();
  for (size_t id = 0; id < kChains; ++id) {
    if (std::abs(device->acceptance(id) - host->acceptance(id)) < 0.01 &&
        moved_alike(job.blocks.model, job.starts[id], host->point(id), device->point(id))) {
      return;
    }
  }
  throw DeviceError("its sweeps of the block sampler differ from the host's");
}

}  // namespace bayesgpu
