// The accept step that reads few rows, where the family allows it and it pays.
#pragma once

#include <memory>

#include "run/costs.h"
#include "run/sampling.h"
#include "sampler/independence.h"
#include "sampler/pilot.h"

namespace bayesgpu {

class Shortcut {
 public:
  // Null if steps that read every row would be about as cheap.
  static std::unique_ptr<Shortcut> plan(const Sampling& sampling, const Pilot& pilot,
                                        const Costs& costs);

  Shortcut(const Sampling& sampling, Likelihood& exact);

  ThinnedStep step() { return {whitened_, *remainders_, max_rows_}; }
  uint32_t steps_per_draw() const { return steps_per_draw_; }
  double cost_per_draw() const { return cost_per_draw_; }

  // The sd of the expansion's error in the log density.
  double error() const { return error_; }

 private:
  void try_out(const Pilot& pilot, const Costs& costs, uint32_t seed);

  Expansion expansion_;
  Posterior posterior_;
  Whitened whitened_;
  std::unique_ptr<RowRemainders> remainders_;
  double max_rows_ = 0;
  uint32_t steps_per_draw_ = 0;
  double cost_per_draw_ = 0;
  double error_ = 0;
};

}  // namespace bayesgpu
