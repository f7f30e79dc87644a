// The block sampler's chains, which take each move together and so share its pass over the rows.
#pragma once

#include <memory>

#include "sampler/gibbs/plan.h"
#include "sampler/sampler.h"

namespace bayesgpu {

// What it refers to must outlive the sweeps.
struct SweepJob {
  const Blocks& blocks;
  const BlockPlan& plan;
  const Sampling& sampling;
  std::vector<Vector> starts;

  // The random numbers are those of these iterations, and of the chains from `first_stream` on.
  uint32_t first_stream;
  uint32_t first;
  uint32_t end;

  uint64_t sweeps_in(uint64_t iteration) const {
    return (iteration + 1) * plan.sweeps_in_ten_draws / 10 -
           iteration * plan.sweeps_in_ten_draws / 10;
  }
};

class Sweeps {
 public:
  Sweeps() = default;
  virtual ~Sweeps() = default;
  Sweeps(const Sweeps&) = delete;
  Sweeps& operator=(const Sweeps&) = delete;

  // Takes the job's next iteration.
  virtual void iterate() = 0;

  // Of a chain, after it. Threads may ask at the same time.
  virtual Vector point(size_t id) const = 0;
  virtual double log_density(size_t id) const = 0;
  virtual double acceptance(size_t id) const = 0;

  virtual uint64_t passes() const = 0;
};

// The first makes every move on the host. The second makes them beside the rows, or is null if the
// rows' place or the model does not allow that.
std::unique_ptr<Sweeps> host_sweeps(const SweepJob& job);
std::unique_ptr<Sweeps> device_sweeps(const SweepJob& job);

// On the device if they can be. Throws ModelError if the density is not finite at a start.
std::unique_ptr<Sweeps> begin_sweeps(const SweepJob& job);

// Throws DeviceError unless a device's first sweeps are the host's.
void check_device_sweeps(SweepJob job);

}  // namespace bayesgpu
