#include "sampler/joint/sampler.h"

#include <cmath>
#include <limits>
#include <utility>

#include "sampler/joint/pilot.h"
#include "sampler/point_chains.h"
#include "sampler/starts.h"
#include "sampler/trace.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr double kMaxJointSweeps = 30;   // for a draw
constexpr double kMaxSweepsOnAuto = 90;  // for an effective one

// A short pilot misses some of a slow parameter's spread.
constexpr double kPilotMargin = 1.3;

using SharedJointPlan = std::shared_ptr<const JointPlan>;

struct SavedJoint : SavedPoints<SavedJoint, JointPlan> {
  const char* name() const override { return "joint"; }
  Want want() const override { return Want::kGradient; }
  std::unique_ptr<Sampler> resume(const Sampling& sampling) const override;
};

const Laplace& checked(const Laplace& laplace, const JointPlan& plan) {
  if (laplace.is_affordable() && plan.proposal.has_size(laplace.scale_count())) return laplace;
  throw FormatError("its sampler is another model's");
}

class Joint : public Sampler {
 public:
  Joint(const Sampling& sampling, SharedJointPlan plan, const std::vector<Vector>& points,
        uint32_t iterations)
      : sampling_(sampling),
        plan_(std::move(plan)),
        laplace_(sampling.posterior, plan_->quadratic),
        chains_(sampling, *plan_, checked(laplace_, *plan_), points,
                {sampling.settings.seed, 0, 0}),
        iterations_(iterations),
        settled_(reached()) {
    sampling.context.timeline.end_phase("warmup");
  }

  bool advance() override {
    constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
    const uint32_t warmup = sampling_.initial.warmup.iterations;
    if (iterations_ >= warmup + sampling_.settings.iter_sampling) return false;
    chains_.iterate(iterations_);
    settled_ = reached();
    for (size_t id = 0; iterations_ >= warmup && id < settled_.size(); ++id) {
      sampling_.recorder.add_point(id, iterations_ - warmup, settled_[id].point.data(),
                                   settled_[id].log_density,
                                   {chains_.acceptance(id), kNone, 0, 0, 0, kNone});
    }
    ++iterations_;
    return true;
  }

  SharedState state() const override {
    return SavedJoint::of(plan_, iterations_, settled_, sampling_.whitened);
  }

  uint32_t iterations() const override { return iterations_; }
  uint64_t passes() const override { return chains_.passes(); }

 private:
  std::vector<PointChain> reached() const {
    std::vector<PointChain> states;
    for (Vector& point : chains_.points())
      states.push_back({std::move(point), {}, chains_.log_density(states.size())});
    return states;
  }

  const Sampling& sampling_;
  SharedJointPlan plan_;
  Laplace laplace_;
  JointChains chains_;
  uint32_t iterations_;
  std::vector<PointChain> settled_;
};

std::unique_ptr<Sampler> SavedJoint::resume(const Sampling& sampling) const {
  return std::make_unique<Joint>(sampling, plan, points(), iterations);
}

}  // namespace

std::unique_ptr<Sampler> begin_joint(const Sampling& sampling) {
  const FitSettings& settings = sampling.settings;
  JointPilot pilot =
      sampling.initial.pooling ? run_joint_pilot(sampling) : JointPilot{Refusal::kNoScales};
  if (settings.algorithm == "auto" && pilot.sweeps > kMaxSweepsOnAuto)
    pilot.refusal = Refusal::kNotGaussian;
  sampling.initial.refusal = pilot.refusal;
  if (pilot.refusal != Refusal::kNone) return nullptr;
  pilot.plan.sweeps_in_ten_draws = static_cast<uint32_t>(
      std::ceil(10 * steps_per_draw(kPilotMargin * pilot.sweeps, kMaxJointSweeps)));
  sampling.initial.warmup = warmup_after_pilot(settings);
  pilot.ends.resize(settings.chains);
  return std::make_unique<Joint>(sampling, std::make_shared<JointPlan>(std::move(pilot.plan)),
                                 settings.has_init() ? dispersed_points(sampling) : pilot.ends, 0);
}

SharedState load_joint(Reader& reader) { return SavedJoint::load_plan(reader); }

}  // namespace bayesgpu
