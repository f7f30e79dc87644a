// A trial run of the joint sampler, whose draws are discarded.
#pragma once

#include "sampler/joint/chains.h"
#include "sampler/sampler.h"

namespace bayesgpu {

struct JointPilot {
  Refusal refusal = Refusal::kNone;  // if there is one, nothing else is set
  JointPlan plan = {};
  double sweeps = 0;  // for each effective draw of the slowest parameter that is in no pool
  std::vector<Vector> ends = {};  // at least one for each of the run's chains
};

JointPilot run_joint_pilot(const Sampling& sampling);

}  // namespace bayesgpu
