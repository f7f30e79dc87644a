#include "sampler/gibbs/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "opencl/chain_device.h"
#include "sampler/gibbs/pilot.h"
#include "sampler/gibbs/sweeps.h"
#include "sampler/point_chains.h"
#include "sampler/starts.h"
#include "sampler/trace.h"

namespace bayesgpu {
namespace {

// What "auto" asks. With fewer effects NUTS is quick, and its divergences show a funnel. A linear
// model's funnels are integrated out.
constexpr size_t kLeastEffects = 100;
constexpr size_t kMaxAutomaticDirections = 200;
constexpr double kMaxSweepsPerEffectiveDraw = 20;  // the pilot is too short to measure more
constexpr double kMaxPassesPerEffectiveDraw = 120;

constexpr double kMaxSweepsPerDraw = 20;

using SharedPlan = std::shared_ptr<const BlockPlan>;

struct SavedGibbs : SavedPoints<SavedGibbs, BlockPlan> {
  const char* name() const override { return "gibbs"; }
  Want want() const override { return Want::kGradient; }
  std::unique_ptr<Sampler> resume(const Sampling& sampling) const override;
};

class Gibbs : public Sampler {
 public:
  Gibbs(const Sampling& sampling, SharedPlan plan, const std::vector<Vector>& points,
        uint32_t iterations)
      : sampling_(sampling),
        blocks_(sampling.posterior.model()),
        plan_(std::move(plan)),
        iterations_(iterations),
        settled_(points.size()) {
    const uint32_t end = sampling.initial.warmup.iterations + sampling.settings.iter_sampling;
    const SweepJob job{blocks_, *plan_, sampling, points, 0, iterations, end};
    if (iterations > 0) check_device_sweeps(job);  // or else the pilot has
    sweeps_ = begin_sweeps(job);
    for (size_t id = 0; id < points.size(); ++id) settled_[id] = standing(id);
    sampling.context.timeline.end_phase("warmup");
  }

  bool advance() override {
    constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
    const uint32_t warmup = sampling_.initial.warmup.iterations;
    if (iterations_ >= warmup + sampling_.settings.iter_sampling) return false;
    sweeps_->iterate();
    std::vector<PointChain> reached(settled_.size());
    sampling_.context.workers.for_each(reached.size(), [&](size_t id, size_t /*worker*/) {
      reached[id] = standing(id);
      if (iterations_ < warmup) return;
      sampling_.recorder.add_point(id, iterations_ - warmup, reached[id].point.data(),
                                   reached[id].log_density,
                                   {sweeps_->acceptance(id), kNone, 0, 0, 0, kNone});
    });
    settled_ = std::move(reached);
    ++iterations_;
    return true;
  }

  SharedState state() const override {
    return SavedGibbs::of(plan_, iterations_, settled_, sampling_.whitened);
  }

  uint32_t iterations() const override { return iterations_; }
  uint64_t passes() const override { return sweeps_->passes(); }

 private:
  PointChain standing(size_t id) const {
    return {sweeps_->point(id), {}, sweeps_->log_density(id)};
  }

  const Sampling& sampling_;
  Blocks blocks_;
  SharedPlan plan_;
  std::unique_ptr<Sweeps> sweeps_;
  uint32_t iterations_;
  std::vector<PointChain> settled_;  // with the model's own density, and no position
};

std::unique_ptr<Sampler> SavedGibbs::resume(const Sampling& sampling) const {
  check_plan(*plan, Blocks(sampling.posterior.model()));
  return std::make_unique<Gibbs>(sampling, plan, points(), iterations);
}

}  // namespace

std::unique_ptr<Sampler> begin_gibbs(const Sampling& sampling) {
  const FitSettings& settings = sampling.settings;
  const auto refuse = [&](Refusal why) {
    sampling.initial.refusal = why;
    return nullptr;
  };
  const bool automatic = settings.algorithm == "auto";
  const Hierarchy& hierarchy = sampling.posterior.model().hierarchy;
  if (hierarchy.has_tied_levels()) return refuse(Refusal::kTiedLevels);
  const Blocks blocks(sampling.posterior.model());
  const bool has_blocks = !hierarchy.empty() && sampling.rows.extent().rows > 0;
  if (automatic && (!has_blocks || hierarchy.effects < (blocks.model.linear ? 1 : kLeastEffects) ||
                    blocks.directions() > kMaxAutomaticDirections)) {
    return refuse(Refusal::kHierarchical);
  }
  if (!has_blocks || blocks.directions() > MAX_DIRECTIONS) return refuse(Refusal::kNoBlocks);

  const std::vector<Vector> starts = dispersed_points(sampling);
  std::optional<BlockPilot> pilot = run_block_pilot(blocks, sampling, starts);
  if (!pilot) return refuse(Refusal::kNotGaussian);
  if (automatic &&
      (pilot->sweeps > kMaxSweepsPerEffectiveDraw || pilot->passes > kMaxPassesPerEffectiveDraw)) {
    return refuse(Refusal::kSlowBlocks);
  }
  pilot->plan.sweeps_in_ten_draws =
      static_cast<uint32_t>(std::ceil(10 * steps_per_draw(pilot->sweeps, kMaxSweepsPerDraw)));
  const bool given = settings.has_init();
  sampling.initial.warmup = warmup_after_pilot(settings);
  return std::make_unique<Gibbs>(sampling, std::make_shared<BlockPlan>(std::move(pilot->plan)),
                                 given ? starts : pilot->ends, 0);
}

SharedState load_gibbs(Reader& reader) { return SavedGibbs::load_plan(reader); }

}  // namespace bayesgpu
