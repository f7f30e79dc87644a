// The accept step that reads few rows, where the family allows it and it pays.
#pragma once

#include <memory>

#include "sampler/costs.h"
#include "sampler/independence/chains.h"
#include "sampler/independence/pilot.h"
#include "sampler/sampler.h"

namespace bayesgpu {

struct SubsamplingPlan {
  double radius = 0;  // within which the rows' remainders are bounded
  double max_rows = 0;
  double cost_per_draw = 0;
  double error = 0;  // the sd of the expansion's error in the log density

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.radius, self.max_rows, self.cost_per_draw, self.error);
  }
};

class Subsampling {
 public:
  // Null if steps that read every row would be about as cheap.
  static std::unique_ptr<Subsampling> try_for(const Sampling& sampling, const Pilot& pilot,
                                              const Costs& costs);

  // The same steps again, on any back end.
  static std::unique_ptr<Subsampling> restore(const Sampling& sampling,
                                              const SubsamplingPlan& plan);

  Subsampling(const Sampling& sampling, Likelihood& exact);

  SubsampledStep step() { return {whitened_, *remainders_, plan_.max_rows}; }
  uint32_t steps_per_draw() const { return steps_per_draw_; }
  const SubsamplingPlan& plan() const { return plan_; }

 private:
  static std::unique_ptr<Subsampling> expand(const Sampling& sampling);
  void bound_rows(const Sampling& sampling);
  void try_out(const Pilot& pilot, const Costs& costs, uint32_t seed);

  Expansion expansion_;
  Posterior posterior_;
  Whitened whitened_;
  Matrix directions_;
  std::unique_ptr<RowRemainders> remainders_;
  SubsamplingPlan plan_;
  uint32_t steps_per_draw_ = 0;
};

}  // namespace bayesgpu
